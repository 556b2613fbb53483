"""A study's cohorts, read, checked and grouped into platforms: the sets that can be merged."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..affymetrix.formats import CelHeader, ChipDefinition, chip_key
from ..cache import Cache
from ..errors import InputError, Problems, examples
from ..outcome import Outcome
from ..parallel import Workers
from ..study import ChipFiles, Study
from . import chips, pooling
from .cohorts import Cohort, CohortData, CohortFiles, locate_cohort, read_cohort

__all__ = ["Cohort", "PlatformData", "load_platforms"]

# The settings that bear on what is read. The others can change without reading anything again.
_SETTINGS = {"cohorts", "chip", "covariates", "strata", "subgroups", "pool_endpoints", "duplicates"}


@dataclass(frozen=True, eq=False)
class PlatformData:
    """Cohorts that can be merged, and all that is known of their patients."""

    name: str
    #: `arrays`, `counts`, `matrix` or `pipelines`.
    kind: str
    #: In order of their names.
    cohorts: tuple[Cohort, ...]
    #: The cohort of every patient who is classified, by sample ID in byte order.
    cohort: pd.Series
    outcome: Outcome
    #: Every column of the clinical tables, by sample.
    clinical: pd.DataFrame
    subgroups: dict[str, pd.Index]
    #: `cohort`, `sample`, `action` and `reason` for each sample that was dropped or adjusted.
    notes: pd.DataFrame
    #: `cohort`, `name` and `reason` for each row name that has no gene.
    gene_notes: pd.DataFrame
    files: tuple[Path, ...]
    #: For arrays, by annotation. Both are read when they are first used.
    definitions: Mapping[str, ChipDefinition]
    probe_set_genes: Mapping[str, pd.Series]


def load_platforms(
    study: Study, cache: Cache | None = None, workers: Workers | None = None
) -> list[PlatformData]:
    """The study's platforms in order of their names. One `InputError` lists all cohorts' problems.

    What is read is cached, so another call is quick and loads no matrix.
    """
    cache, workers = cache or Cache(), workers or Workers()
    problems = Problems()
    located = {}
    for spec in sorted(study.cohorts, key=lambda spec: spec.name):
        with problems.collecting():
            located[spec.name] = locate_cohort(spec, cache)
    settings = study.model_dump(mode="json", include=_SETTINGS)
    arrays = [[array.sample for array in files.arrays] for files in located.values()]
    described = cache.fetch(
        "platforms",
        [settings, arrays, problems.found[:]],
        lambda: _describe(study, list(located.values()), problems, cache, workers),
        [path for files in located.values() for path in files.paths],
    )
    platforms = []
    for facts in described:
        with problems.collecting():
            platforms.append(_platform(study, facts, located, cache, workers))
    problems.raise_any()
    return platforms


def _describe(
    study: Study, located: Sequence[CohortFiles], problems: Problems, cache: Cache, workers: Workers
) -> list[dict[str, Any]]:
    cohorts = []
    groups = defaultdict(list)
    for files in located:
        with problems.collecting():
            cohort = read_cohort(files, cache, workers, repeats=study.duplicates == "keep")
            groups[_platform_name(study, cohort, list(groups))].append(cohort)
            cohorts.append(cohort)
    if study.duplicates == "refuse":
        with problems.collecting():
            pooling.refuse_shared_patients(study, cohorts)
    with problems.collecting():
        pooling.check_columns(study, cohorts)
    described = []
    for name, members in sorted(groups.items()):
        with problems.collecting():
            described.append(_describe_platform(study, name, members, cache))
    problems.raise_any()
    return described


def _platform_name(study: Study, cohort: CohortData, known: Sequence[str]) -> str:
    spec = cohort.spec
    if spec.platform:
        return spec.platform
    if cohort.header is None:
        return "counts" if spec.kind == "counts" else spec.name
    chip = chips.chip_name(study, cohort.header, None, spec.name)
    return next((name for name in known if chip_key(name) == chip_key(chip)), chip)


def _describe_platform(
    study: Study, name: str, cohorts: Sequence[CohortData], cache: Cache
) -> dict[str, Any]:
    problems = Problems()
    headers = {
        cohort.spec.name: replace(
            cohort.header, chip=chips.chip_name(study, cohort.header, name, cohort.spec.name)
        )
        for cohort in cohorts
        if cohort.header
    }
    forms = {
        cohort.spec.name: (
            f"arrays of {chip_key(headers[cohort.spec.name].chip or '')}"
            if cohort.header
            else f"the pipelines {', '.join(sorted(cohort.spec.pipelines))}"
            if cohort.spec.pipelines
            else cohort.spec.kind
        )
        for cohort in cohorts
    }
    if len(set(forms.values())) > 1:
        raise InputError(
            f"{study.path}: the cohorts of platform '{name}' cannot be merged: "
            f"{examples(f'{cohort} has {form}' for cohort, form in forms.items())}. "
            "Give each kind its own `platform`."
        )
    header = next(iter(headers.values()), None)
    with problems.collecting():
        annotations = chips.annotation_files(study, name_of(header), cache) if header else {}
        for files in annotations.values() if header else ():
            with problems.collecting():
                chips.genes(files, header, cache)
    with problems.collecting():
        pooled = pooling.pool(study, cohorts)
    problems.raise_any()
    gene_notes = [
        (cohort.spec.name, *note)
        for cohort in cohorts
        for note in cohort.gene_notes.itertuples(index=False)
    ]
    return pooled | {
        "name": name,
        "header": header and [header.chip, header.rows, header.columns],
        "cohorts": {c.spec.name: [c.patients.samples, c.hint, c.content] for c in cohorts},
        "gene_notes": pd.DataFrame(gene_notes, columns=["cohort", "name", "reason"], dtype=object),
    }


def name_of(header: CelHeader) -> str:
    return header.chip or ""


def _platform(
    study: Study,
    facts: Mapping[str, Any],
    located: Mapping[str, CohortFiles],
    cache: Cache,
    workers: Workers,
) -> PlatformData:
    header = CelHeader(*facts["header"]) if facts["header"] else None
    annotations: Mapping[str, ChipFiles] = (
        chips.annotation_files(study, name_of(header), cache) if header else {}
    )
    chip_files = [
        path for one in annotations.values() for path in (one.cdf, one.probes, one.genes) if path
    ]
    gene_maps = [one.genes for one in annotations.values() if one.genes]
    cohorts, files = [], []
    for name, (own_ids, hint, content) in facts["cohorts"].items():
        ids = facts["ids"][name]
        arrays = {array.sample: array for array in located[name].arrays}
        kept = [
            replace(arrays[own], sample=new)
            for own, new in zip(own_ids, ids, strict=True)
            if arrays
        ]
        cohorts.append(
            Cohort(
                name,
                pd.Index(ids, name="sample"),
                cache.key([content, ids], gene_maps),
                tuple(kept),
                located[name].stored(hint, cache, workers),
                own_ids,
            )
        )
        unused = {array.path for array in arrays.values()} - {array.path for array in kept}
        files += [path for path in located[name].paths if path not in unused]
    follow_up = facts["follow_up"]
    outcome = Outcome(follow_up.dropna().astype({"event": bool}), facts["endpoint"])
    return PlatformData(
        name=facts["name"],
        kind=located[cohorts[0].name].spec.kind,
        cohorts=tuple(cohorts),
        cohort=follow_up["cohort"],
        outcome=outcome.capped(study.follow_up_years),
        clinical=facts["clinical"],
        subgroups={
            label: pd.Index(ids, name="sample") for label, ids in facts["subgroups"].items()
        },
        notes=facts["notes"],
        gene_notes=facts["gene_notes"],
        files=tuple(dict.fromkeys([*files, *chip_files])),
        definitions=chips.ByAnnotation(
            annotations, functools.partial(chips.definition, header=header, cache=cache)
        ),
        probe_set_genes=chips.ByAnnotation(
            annotations, functools.partial(chips.genes, header=header, cache=cache)
        ),
    )
