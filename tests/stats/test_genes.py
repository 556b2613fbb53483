import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import r
from survival_cases import for_r, simulate

from unanimity.errors import UnsupportedError
from unanimity.pipeline import Pipeline
from unanimity.stats.genes import gene_consistency, gene_fits, significant_genes
from unanimity.stats.linear_model import linear_model

PIPELINES = [Pipeline("rma", "default"), Pipeline("rma", "alternative")]


@pytest.fixture(scope="module")
def study():
    votes, outcome = simulate(0, 150, 30, cohorts=2, noise=3, times=15)
    genes = votes.risk.T.set_axis(range(30))
    genes.loc[7] = np.int8(-1)
    offered = dict(zip(PIPELINES, [genes.iloc[:25], genes.iloc[:4:-1, ::-1]], strict=True))
    return genes, offered.get, outcome


@pytest.mark.parametrize("stratified", [False, True])
def test_common_genes_are_fitted_and_adjusted_as_in_r(study, stratified):
    genes, gene_votes, outcome = study
    theirs = r(
        "p <- sapply(g, function(x) if (var(x) == 0) NA else summary(coxph(Surv(years, event) ~ "
        f"x {'+ strata(cohort)' * stratified}, cbind(d[1:3], x)))$coefficients[5]);"
        "data.frame(p, q = p.adjust(p, 'BH'), row = seq_along(p))",
        g=genes.loc[5:24].T,
        d=for_r("high", outcome),
    )
    fits = gene_fits(PIPELINES, gene_votes, outcome, stratified=stratified)
    assert fits.gene.tolist() == [*range(5, 25)] * 2
    assert_allclose(fits[["p", "q"]], pd.concat([theirs[["p", "q"]]] * 2), rtol=1e-6)
    found = int((theirs.q <= 0.05).sum())
    assert 0 < found < 19
    counts = significant_genes(fits, PIPELINES)
    assert counts[["genes", "significant"]].to_numpy().tolist() == [[19, found]] * 2
    assert gene_consistency(fits).genes.tolist() == [20 - found, 0, found]


def test_no_common_gene_is_unsupported(study):
    with pytest.raises(UnsupportedError, match="No gene is common"):
        gene_fits(PIPELINES, *study[1:], genes=[1, 29])


def design(seed, platforms=("HG-U133A", "HG-U133 Plus 2"), algorithms=("a", "gcrma", "m", "rma")):
    levels = ["alternative", "default"], platforms, ["merged", "separate"], algorithms
    table = pd.DataFrame(
        itertools.product(*levels), columns=["annotation", "platform", "handling", "algorithm"]
    )
    separate = table.handling == "separate"
    signal = 30 * separate + 25 * (separate & (table.algorithm == "rma"))
    return table.assign(significant=np.random.default_rng(seed).poisson(100 + signal))


STEP = """
d$platform <- relevel(factor(d$platform), 'HG-U133A')
d$algorithm <- relevel(factor(d$algorithm), 'gcrma')
m <- step(lm(significant ~ (annotation + platform + handling + algorithm)^2, d), trace = 0)
s <- summary(m)$coefficients
rbind(data.frame(part = 'path', name = m$anova$Step, a = m$anova$AIC, b = m$anova$`Resid. Df`),
      data.frame(part = 'term', name = rownames(s), a = s[, 1], b = s[, 4]),
      data.frame(part = 'row', name = '', a = resid(m), b = rstandard(m)))
"""


@pytest.mark.parametrize("case", ["complete", "gaps", "aliased", "one handling"])
def test_selection_equals_r_step(case):
    table = design(len(case))
    other = table.platform != "HG-U133A"
    if case == "gaps":
        table = table.sample(26, random_state=0)
    elif case == "aliased":
        table.loc[other, "algorithm"] += "2"
    elif case == "one handling":
        table = table[~other | (table.handling == "merged")]
    theirs = dict(list(r(STEP, d=table).groupby("part")))
    if case == "one handling":
        table = table.assign(handling=table.handling.where(~other))
    model = linear_model(table)
    assert len(model.path) > 1
    assert model.path.dropped.tolist()[1:] == theirs["path"].name[1:].str[2:].tolist()
    assert_allclose(model.path[["aic", "residual_df"]], theirs["path"][["a", "b"]])
    terms = model.coefficients.dropna()
    assert (
        terms.term.str.replace(r"[][]", "", regex=True).tolist()[1:] == [*theirs["term"].name][1:]
    )
    assert_allclose(terms[["estimate", "p"]], theirs["term"][["a", "b"]], rtol=1e-6, atol=1e-9)
    assert_allclose(
        model.residuals[["residual", "standardised"]], theirs["row"][["a", "b"]], atol=1e-8
    )


def test_saturated_interactions_fall_back_to_main_effects():
    model = linear_model(design(1, ["x"]).query("annotation == 'default'"))
    assert model.path.formula[0] == "significant ~ handling + algorithm"
    assert "starts from main effects" in model.note
    assert model.baselines == {"handling": "merged", "algorithm": "gcrma"}


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (design(1, ["x"]).query("annotation == 'default' and handling == 'merged'"), "exactly"),
        (design(1).assign(significant=0), "Every pipeline finds 0 genes"),
        (design(1).head(1), "at least two pipelines"),
    ],
)
def test_designs_without_residuals_say_so(table, reason):
    with pytest.raises(UnsupportedError, match=reason):
        linear_model(table)
