"""The statistics that a clinical paper reports, for each signature's ensemble."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

import pandas as pd

from ..ensemble import Votes
from ..errors import UnsupportedError, examples
from ..stats import clinical, subgroups, unclassified
from .platform import Platform

# Compared even if the study names none. Other columns may be further outcomes, or identifiers.
_USUAL = re.compile(r"(?i)(?<![a-z])(age|sex|gender|stage|grade|subtype)(?![a-z])")


def _of_calls(platform: Platform, kind: str, compute: Callable[..., pd.DataFrame]) -> pd.DataFrame:
    return platform.table(kind, lambda votes: compute(votes.calls, platform.outcome))


def survival_tests(platform: Platform) -> pd.DataFrame:
    """The log-rank test, the concordance index and the proportional-hazards check."""
    return _of_calls(platform, "survival tests", clinical.survival_tests).drop(columns="classifier")


def describe_survival_tests(table: pd.DataFrame) -> str:
    drifting = table.loc[table["ph_p"] <= 0.05, "signature"]
    if drifting.empty:
        return "No ensemble fails the proportional-hazards check at p ≤ 0.05."
    return (
        f"The hazard ratio of {examples(drifting, 8)} changes with time (p ≤ 0.05), so the "
        "reported one is an average over follow-up. The study file can cap the follow-up."
    )


def adjusted(platform: Platform) -> pd.DataFrame:
    """Cox models of the calls together with the study's covariates."""
    if not (names := list(platform.study.covariates)):
        raise UnsupportedError("The study file names no covariates to adjust for.")
    model = partial(clinical.adjusted_model, covariates=platform.data.clinical[names])
    return _of_calls(platform, "adjusted models", model)


def by_subgroup(platform: Platform) -> pd.DataFrame:
    """The hazard ratio within each of the study's subgroups."""
    if not (groups := platform.data.subgroups):
        raise UnsupportedError("The study file defines no subgroups.")
    ratios = partial(subgroups.subgroup_ratios, subgroups=groups)
    return _of_calls(platform, "subgroups", ratios).drop(columns="error")


def by_cohort(platform: Platform) -> pd.DataFrame:
    """The hazard ratio within each cohort."""
    return _of_calls(platform, "cohorts", subgroups.cohort_ratios).drop(columns="error")


def meta_analysis(platform: Platform) -> pd.DataFrame:
    """The cohorts' hazard ratios pooled, with their heterogeneity."""

    def pool(votes: Votes) -> pd.DataFrame:
        return subgroups.meta_analysis(subgroups.cohort_ratios(votes, platform.outcome))

    return platform.table("meta-analysis", pool)


def unclassified_patients(platform: Platform) -> pd.DataFrame:
    """How the unclassified differ from the rest: in survival, cohort and clinical columns."""
    study, columns = platform.study, platform.data.clinical
    named = [*study.covariates, *study.strata, *(c for g in study.subgroups.values() for c in g)]
    compare = partial(
        unclassified.unclassified_differences,
        clinical=columns.loc[:, [name in named or bool(_USUAL.search(name)) for name in columns]],
        seed=study.seed,
    )
    return _of_calls(platform, "unclassified", compare)
