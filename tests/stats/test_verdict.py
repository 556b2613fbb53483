from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from survival_cases import reference, simulate, votes_from

from unanimity.outcome import Outcome
from unanimity.stats.controls import controls
from unanimity.stats.verdict import QUESTIONS, verdicts


def judge(votes, outcome, renormalised=False, **overrides):
    table = controls([votes], outcome, resamples=100).assign(**overrides)
    return verdicts([votes], outcome, table, renormalised=renormalised).iloc[0]


def test_a_strong_steady_signature():
    votes, outcome = simulate(0, 300, noise=0.2)
    row = judge(votes, outcome, random_p=0.001, random_q=0.001, random_draws=1000)
    assert row[list(QUESTIONS)].tolist() == ["yes", "yes", "yes", "no"]
    assert row.verdict == (
        "Prognostic; robust to preprocessing; better than random genes; "
        "the ensemble shows no gain beyond abstention."
    )
    assert f"hazard ratio is {row.hr:.2f}" in row.evidence
    renormalised = judge(votes, outcome, renormalised=True).verdict
    assert "robust to re-normalisation" in renormalised
    assert "preprocessing" not in renormalised


@pytest.mark.parametrize(("effect", "answer"), [(0, "no"), (-1, "reversed")])
def test_useless_and_reversed_signatures_never_beat_random_genes(effect, answer):
    row = judge(*simulate(0, 300, effect=effect), random_p=0.01, random_q=0.01, random_draws=1000)
    assert (row.prognostic, row.beats_random) == (answer, "no")


def test_robust_needs_both_agreeing_calls_and_agreeing_conclusions():
    row = judge(*simulate(0, 600, noise=1))
    assert (row.robust, "4 of 4" in row.evidence) == ("no", True)
    row = judge(*simulate(3, 200, effect=0.25, noise=0.25))
    assert row.unanimous > 2 / 3
    assert (row.robust, "4 of 4" in row.evidence) == ("no", False)


@pytest.mark.parametrize(
    ("effect", "gain", "answer"), [(1, 0.3, "yes"), (1, -0.3, "no"), (-1, -0.3, "yes")]
)
def test_a_gain_is_a_ratio_further_from_one(effect, gain, answer):
    votes, outcome = simulate(0, 200, effect=effect)
    matched = judge(votes, outcome).hr / np.exp(gain)
    row = judge(votes, outcome, gain=gain, gain_q=0.01, matched_hr=matched)
    assert row.beats_abstention == answer


def test_a_batch_effect_is_not_called_prognostic():
    votes, outcome = simulate(0, 900, cohorts=3, effect=0)
    shift = -8 * pd.factorize(votes.cohort)[0]
    votes = votes_from(votes.score.to_numpy().T + shift, votes.pipelines, votes.cohort)
    assert judge(votes, Outcome(outcome.table[["years", "event"]])).prognostic == "yes"
    assert judge(votes, outcome).prognostic == "no"


def test_too_little_data_cannot_be_judged():
    votes, outcome = simulate(0, 200)
    event = outcome.table.event
    for events, reason in [
        (event & (event.cumsum() < 10), "10 events are needed"),
        (event & (votes.calls != "low"), "no ratio is estimable"),
    ]:
        row = judge(votes, Outcome(outcome.table.assign(event=events)))
        assert set(row[list(QUESTIONS)]) == {"cannot judge"}
        assert reason in row.verdict
    assert "each group needs 10" in judge(*simulate(0, 22)).verdict
    assert "calls 0 high risk" in judge(replace(votes, risk=votes.risk * 0), outcome).verdict


@pytest.mark.parametrize(("better", "answer"), [(0, "cannot judge"), (100, "no")])
def test_too_few_draws_for_the_number_of_signatures_is_not_a_no(better, answer):
    row = judge(*simulate(0, 300), random_p=(1 + better) / 1001, random_q=0.2, random_draws=1000)
    assert row.beats_random == answer


def test_one_pipeline_is_judged_on_prognosis_alone():
    row = judge(*simulate(0, 300, pipelines=1))
    assert row[list(QUESTIONS)].tolist() == ["yes", *["cannot judge"] * 3]


def test_on_luad_abstention_explains_every_gain():
    votes, outcome = reference("tcga_luad")
    table = controls(votes.values(), outcome, resamples=200)
    table = verdicts(votes.values(), outcome, table).set_index("signature")
    assert table.prognostic[["buffa", "winter", "starmans_cluster6"]].tolist() == [
        "yes",
        "yes",
        "no",
    ]
    assert set(table.beats_abstention) == {"no"}
    assert (table.q >= table.p).all()
