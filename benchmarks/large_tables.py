"""The whole report on large RNA-seq studies, from an empty cache. One run each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from unanimity.simulate import write_counts_study

from .harness import SHARED, UNANIMITY, Figure, command


def report(what: str, study: Path, work: Path) -> Figure:
    run = command(UNANIMITY, "run", study, "--quiet", "--out", work / "out", cache=work / "cache")
    return Figure(what, run.seconds, peak_mib=run.peak_mib)


def measure(work: Path) -> Iterator[Figure]:
    study = write_counts_study(work / "large", patients=10_000, genes=60_000, cohorts=1)
    study.write_text(study.read_text().replace("signatures = [", 'signatures = ["fox2014", '))
    yield report("10,000 simulated patients × 60,000 genes, 18 signatures", study, work)

    genes = pd.read_csv(SHARED / "data/cohorts/tcga_luad/genes.tsv.gz", sep="\t")["entrez"]
    genes, random = genes.dropna().astype(int).astype(str).unique(), np.random.default_rng(0)
    sets = (random.choice(genes, random.integers(15, 200), replace=False) for _ in range(1000))
    lines = ("\t".join([f"random_{n}", "", *members]) for n, members in enumerate(sets))
    (work / "sets.gmt").write_text("\n".join(lines))
    text = (SHARED / "studies/tcga_luad.toml").read_text().replace('"../', f'"{SHARED}/')
    (work / "many.toml").write_text(text.replace("fox2014", "sets.gmt"))
    yield report("TCGA-LUAD, 1,000 random signatures of 15 to 200 genes", work / "many.toml", work)
