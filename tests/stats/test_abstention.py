import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from survival_cases import DESIGN, shuffled, simulate, votes_from

from unanimity.ensemble import agreed
from unanimity.errors import UnsupportedError
from unanimity.pipeline import Pipeline
from unanimity.stats.abstention import abstention_shares, overturn_rates, smallest_sets
from unanimity.stats.across import combined_calls, ensemble_scores


def with_gaps(seed, patients, pipelines):
    votes, _ = simulate(seed, patients, pipelines)
    kept = np.random.default_rng(seed).random(votes.risk.shape) > 0.03
    return replace(votes, risk=votes.risk * kept)


@given(st.integers(0, 999), st.integers(2, 5))
def test_shares_are_averages_over_every_order_of_pipelines(seed, count):
    votes = with_gaps(seed, 30, count)
    risk = votes.risk.to_numpy()
    added = []
    for order in itertools.permutations(range(count)):
        left = [(agreed(risk[:, order[: k + 1]]) == 0).sum() for k in range(count)]
        added.append(np.diff(left, prepend=0)[np.argsort(order)])
    table = abstention_shares(votes)
    assert_allclose(table.patients, np.mean(added, axis=0))
    without = [(agreed(np.delete(risk, k, axis=1)) == 0).sum() for k in range(count)]
    assert table.alone.tolist() == [left[-1] - each for each in without]


@given(st.integers(0, 999), st.integers(2, 10))
def test_smallest_sets_equal_an_exhaustive_search(seed, count):
    votes = with_gaps(seed, 100, count)
    risk = votes.risk.to_numpy()
    full = agreed(risk)
    best = [
        max(np.mean(agreed(risk[:, c]) == full) for c in itertools.combinations(range(count), k))
        for k in range(1, count + 1)
    ]
    for row in smallest_sets(votes, [0.9, 0.95, 0.99, 1]).itertuples():
        assert row.size == 1 + np.argmax(np.array(best) >= row.target)
        chosen = votes.using(row.pipelines.split(", "))
        assert_allclose([np.mean(chosen.calls == votes.calls), row.agreement], best[row.size - 1])


def test_many_distinct_pipelines_get_a_greedy_set_that_says_so():
    votes, _ = simulate(0, 200, 30)
    row = smallest_sets(votes).iloc[0]
    assert not row.exact
    assert row["size"] < 30
    reached = np.mean(votes.using(row.pipelines.split(", ")).calls == votes.calls)
    assert reached == pytest.approx(row.agreement)
    assert reached >= 0.95


def test_overturn_rates_by_hand_with_a_log_twin_left_out_too():
    scores = [[1, 2, 3, 4, 5, 6], [1, 2, 4, 3, 5, 6], [1, 6, 3, 4, 5, 2], [1, 6, 3, 4, 5, 2]]
    pipelines = [Pipeline(name) for name in ("a", "b", "mas5", "log2_mas5")]
    votes = votes_from(np.array(scores, float), pipelines, pd.Series("c", list("uvwxyz")))
    table = overturn_rates(votes).set_index("left_out")
    assert table.index.tolist() == ["a", "b", "mas5"]
    assert_allclose(table.loc["mas5"], [4 / 6, 2 / 4, 6 / 12, 2 / 4, 2 / 4])
    assert_allclose(table.loc["b", ["classified", "ensemble", "single"]], [4 / 6, 2 / 4, 10 / 18])
    with pytest.raises(UnsupportedError, match="two algorithms"):
        overturn_rates(votes.using(["mas5", "log2_mas5"]))


@pytest.mark.parametrize("function", [abstention_shares, smallest_sets, overturn_rates])
def test_order_changes_nothing(function):
    votes, _ = simulate(1, 80, DESIGN, cohorts=2)
    assert function(votes).equals(function(shuffled(votes)))


def test_intersection_and_union_of_every_pair_of_calls():
    pairs = np.array(list(itertools.product([1, -1, 0], repeat=2)), dtype=np.int8)
    votes, _ = simulate(patients=9, pipelines=1)
    first, second = (
        replace(votes, signature=name, risk=pd.DataFrame({"p00": risk}, votes.risk.index))
        for name, risk in zip("ab", pairs.T, strict=True)
    )
    calls = combined_calls(first, shuffled(second)).map(lambda call: call[0])
    assert "".join(calls.intersection) == "huuuluuuu"
    assert "".join(calls.union) == "huhullhlu"


def test_ensemble_scores_put_the_most_unanimous_signature_first():
    noisy, steady = simulate(0, noise=2)[0], simulate(1, noise=0.1)[0]
    scores = ensemble_scores([noisy, steady])
    assert scores.columns.tolist() == [steady.signature, noisy.signature]
    assert scores.sum(axis=1).is_monotonic_increasing
    assert scores[noisy.signature].to_dict() == noisy.n_high.to_dict()
