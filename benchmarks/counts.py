"""TCGA-LUAD (21,168 genes, 500 patients), from the gzipped counts file to 105 hazard ratios: 15
signatures under six normalisations and their ensemble. The cache is empty and kernels are compiled.
R reads with `read.delim` and uses edgeR, preprocessCore and `coxph`. Best of three on both sides.
"""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from .harness import SHARED, Figure, command, rscript

STUDY = SHARED / "studies/tcga_luad.toml"

OURS = """
import sys, time
from unanimity import open_study
start = time.perf_counter()
ratios = open_study(sys.argv[1]).table("hazard")["hr"]
print(time.perf_counter() - start, *ratios, sep="\\n")
"""

PEER = r"""
suppressMessages({library(edgeR); library(preprocessCore); library(survival)})
start <- Sys.time()
read <- function(name, ...) read.delim(file.path(commandArgs(TRUE)[1], name), ...)
counts <- read("data/cohorts/tcga_luad/counts.tsv.gz", row.names = 1, check.names = FALSE)
counts <- as.matrix(counts)
genes <- read("data/cohorts/tcga_luad/genes.tsv.gz", row.names = 1)[rownames(counts), ]
clinical <- read("data/cohorts/tcga_luad/clinical.tsv", row.names = 1)[colnames(counts), ]
members <- read("facts/signatures.tsv")
over <- function(x, size) t(t(x) / size)
effective <- function(method) colSums(counts) * calcNormFactors(counts, method = method)
rate <- counts / genes$exon_length
logged <- log(counts[rowSums(counts == 0) == 0, ])
pipelines <- list(
  cpm(counts), over(rate, colSums(rate, na.rm = TRUE)), over(counts, effective("upperquartile")),
  over(counts, effective("TMM")), over(counts, exp(apply(logged - rowMeans(logged), 2, median))),
  normalize.quantiles(counts + 0)
)
outcome <- Surv(clinical$os_days, clinical$os_event)
ratios <- sapply(commandArgs(TRUE)[-1], function(name) {
  rows <- which(genes$entrez %in% na.omit(members$entrez_id[members$signature == name]))
  entrez <- genes$entrez[rows]
  high <- sapply(pipelines, function(values) {
    x <- rowsum(values[rows, ], entrez) / c(table(entrez))
    score <- colSums(x > apply(x, 1, median) * (1 + 1e-9), na.rm = TRUE)
    score > median(score)
  })
  ensemble <- ifelse(rowSums(high) %in% c(0, 6), high[, 1], NA)
  apply(cbind(high, ensemble), 2, function(group) exp(coef(coxph(outcome ~ group))))
})
cat(as.numeric(Sys.time() - start, units = "secs"), format(ratios, digits = 12), sep = "\n")
"""


def measure(work: Path) -> Iterator[Figure]:
    reference = pd.read_csv(SHARED / "reference/tcga_luad/hazard.tsv", sep="\t")
    # The first of our runs only compiles.
    ours = [command(sys.executable, "-c", OURS, STUDY, cache=work / str(n)) for n in range(4)][1:]
    peer = [rscript(PEER, SHARED, *reference["signature"].unique()) for _ in range(3)]
    own, other = (
        np.array([np.loadtxt(io.StringIO(run.output)) for run in runs]) for runs in (ours, peer)
    )
    np.testing.assert_allclose(own[0, 1:], other[0, 1:], rtol=1e-6)
    yield Figure("Python call", own[:, 0].min(), "R", other[:, 0].min(), "5×")
    yield Figure(
        "Whole process, start-up included",
        min(run.seconds for run in ours),
        "R",
        min(run.seconds for run in peer),
        peak_mib=ours[0].peak_mib,
    )
