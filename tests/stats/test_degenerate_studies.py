"""Tiny, tied, eventless and gappy studies give a table or a reason, whatever their order."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from survival_cases import DESIGN, shuffled, simulate, votes_from

from unanimity.errors import UnsupportedError
from unanimity.outcome import Outcome
from unanimity.stats import abstention, clinical, cox, curves, matched, paired, subgroups, subsets
from unanimity.stats.controls import controls
from unanimity.stats.unclassified import unclassified_differences
from unanimity.stats.verdict import verdicts


def age(outcome):
    return pd.DataFrame({"age": np.arange(len(outcome.samples)) % 7}, outcome.samples)


ANALYSES = {
    "hazard": lambda v, o: cox.hazard_ratios(v.calls, o),
    "curves": curves.kaplan_meier,
    "matched": matched.matched_size,
    "abstention": matched.abstention_curves,
    "subsets": subsets.ensemble_sizes,
    "paired": lambda v, o: paired.paired_tests([v], o, resamples=50),
    "shares": lambda v, _: abstention.abstention_shares(v),
    "smallest": lambda v, _: abstention.smallest_sets(v),
    "overturn": lambda v, _: abstention.overturn_rates(v),
    "tests": lambda v, o: clinical.survival_tests(v.calls, o),
    "adjusted": lambda v, o: clinical.adjusted_model(v, o, age(o)),
    "meta": lambda v, o: subgroups.meta_analysis(subgroups.cohort_ratios(v, o)),
    "unclassified": lambda v, o: unclassified_differences(v, o, age(o)),
    "verdict": lambda v, o: verdicts([v], o, controls([v], o, resamples=50)),
}


@pytest.mark.parametrize("name", ANALYSES)
@settings(max_examples=10)
@given(
    seed=st.integers(0, 99),
    patients=st.integers(1, 24),
    pipelines=st.integers(1, 6),
    events=st.sampled_from([0, 0.5, 1]),
    gaps=st.sampled_from([0, 0.3]),
    times=st.sampled_from([1, 5]),
)
def test_a_table_or_a_reason(name, seed, patients, pipelines, events, gaps, times):
    votes, outcome = simulate(seed, patients, DESIGN[:pipelines], cohorts=2, times=times)
    rng = np.random.default_rng(seed)
    scores = votes.score.mask(rng.random(votes.score.shape) < gaps).to_numpy().T
    votes = votes_from(scores, votes.pipelines, votes.cohort)
    outcome = Outcome(outcome.table.assign(event=rng.random(patients) < events)[patients // 5 :])
    try:
        table = ANALYSES[name](votes, outcome)
    except UnsupportedError:
        return
    assert len(table)
    assert not np.isinf(table.select_dtypes(float)).any(axis=None)
    assert_frame_equal(table, ANALYSES[name](shuffled(votes), outcome), check_exact=True)


def test_importing_the_statistics_loads_no_slow_library():
    code = (
        "import importlib, pkgutil, sys, unanimity.stats as stats\n"
        "for module in pkgutil.iter_modules(stats.__path__, 'unanimity.stats.'):\n"
        "    importlib.import_module(module.name)\n"
        "assert not {'statsmodels', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
