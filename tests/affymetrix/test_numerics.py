"""The building blocks, against numpy, scipy and R, on inputs that real arrays do not reach."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import erfcx
from support import r

from unanimity.affymetrix.liwong import li_wong
from unanimity.affymetrix.loess import Loess
from unanimity.affymetrix.polish import Polished
from unanimity.affymetrix.rma import _expected_signal
from unanimity.affymetrix.sampling import r_sample
from unanimity.affymetrix.selection import select_near, sort_columns
from unanimity.affymetrix.spline import smooth_spline

SEEDS = st.integers(0, 2**32)


@given(SEEDS, st.integers(1, 300), st.sampled_from([2, 10, 10**6]))
def test_selection_equals_numpy_whatever_the_hint(seed, size, distinct):
    rng = np.random.default_rng(seed)
    values = rng.integers(distinct, size=size).astype(float)
    for share in (0, 0.5, 0.9, 1, *rng.random(5)):
        low, high = np.sort(np.quantile(values, np.clip(share + rng.normal(0, 0.05, 2), 0, 1)))
        for hint in ((low, high), (-np.inf, np.inf), (-2.0, -1.0), (1e7, 1e8)):
            ours = select_near(values, float(share * (size - 1)), *hint, np.empty(size))
            assert ours == pytest.approx(np.quantile(values, share), rel=1e-12, abs=1e-7)


def test_sorting_network_sorts_every_height():
    rng = np.random.default_rng(0)
    for rows in range(1, 140):
        matrix = rng.integers(50, size=(rows, 37)).astype(float)
        expected = np.sort(matrix, axis=0)
        sort_columns(matrix)
        np.testing.assert_array_equal(matrix, expected)


def polish_by_the_book(values):
    """Arrays × probes."""
    residual, effects, previous = values.copy(), np.zeros(values.shape[1]), 0
    for _ in range(10):
        effects += np.median(residual, axis=0)
        residual -= np.median(residual, axis=0)
        residual -= np.median(residual, axis=1, keepdims=True)
        if (total := abs(residual).sum()) == 0 or abs(1 - previous / total) < 0.01:
            break
        previous = total
    return (values - residual - effects)[:, 0] + np.median(effects)


@given(SEEDS, st.integers(1, 90), st.integers(1, 40), st.sampled_from([3, 5000]))
def test_median_polish(seed, count, probes, distinct):
    rng = np.random.default_rng(seed)
    lookup = rng.integers(2**20, size=distinct) / 2**16
    ranks = rng.integers(distinct, size=(count, probes), dtype=np.int32)
    ours = Polished.summarise(ranks, np.array([0, probes]), lookup)
    np.testing.assert_allclose(ours.expression[0], polish_by_the_book(lookup[ranks]), atol=1e-12)


@given(arrays(float, st.tuples(st.integers(1, 12), st.integers(1, 9)), elements=st.integers(0, 9)))
def test_li_wong_is_never_negative_or_nan(block):
    assert (li_wong(block, np.array([0, block.shape[1]])).expression >= 0).all()


def test_li_wong_recovers_an_exact_model_and_keeps_single_probes():
    theta, phi = np.array([100, 150, 210, 300.0]), np.array([1, 1, 1, 2, 2, 1.0])
    block = np.column_stack([np.outer(theta, phi), theta[::-1]])
    ours = li_wong(block, np.array([0, 6, 7])).expression
    np.testing.assert_allclose(ours[0] / ours[0, 0], theta / 100)
    np.testing.assert_allclose(ours[1], theta[::-1])


def test_li_wong_on_hundreds_of_arrays_equals_affy():
    rng = np.random.default_rng(3)
    block = rng.lognormal(6, 0.5, (300, 1)) * rng.lognormal(0, 0.6, 220)
    block *= np.exp(0.07 * rng.standard_t(4, block.shape))
    theirs = r(
        "sapply(0:19, function(s) fit.li.wong(as.matrix(x[s * 11 + 1:11]))$theta)",
        packages=["affy"],
        x=pd.DataFrame(block),
    )
    np.testing.assert_allclose(li_wong(block, np.arange(0, 221, 11)).expression.T, theirs, 1e-8)


def test_rma_correction_stays_exact_far_below_the_background():
    z, signal = np.linspace(-300, 20, 3201), np.empty(3201)
    _expected_signal(1000 + 2 * z, 0.0, 1000.0, 2.0, signal)
    np.testing.assert_allclose(signal, 2 * (z + np.sqrt(2 / np.pi) / erfcx(-z / 2**0.5)), 1e-8)


def test_sampling_equals_r():
    populations = [300, 2**16, 2**16 + 1, 10**7, 10**7 + 1, 5 * 10**9]
    theirs = r(
        "sapply(x$n, function(n) { set.seed(1); sample(n, 300) })",
        packages=[],
        x=pd.DataFrame({"n": populations}),
    )
    np.testing.assert_array_equal(np.transpose([r_sample(n, 300) + 1 for n in populations]), theirs)


@pytest.mark.parametrize("points", [12, 49, 50, 130, 200, 800, 3200, 4000])
def test_spline_equals_r(points):
    rng = np.random.default_rng(points)
    x = np.sort(rng.choice(20_000, points, replace=False)) / 2000
    x = np.concatenate([x, x[::3]])
    y = 5 + np.sin(x) + rng.normal(0, 0.3, len(x))
    theirs = r("smooth.spline(d$x, d$y)$y", packages=[], d=pd.DataFrame({"x": x, "y": y}))
    np.testing.assert_allclose(smooth_spline(x, y).fitted, theirs["x"], rtol=1e-6)


@pytest.mark.parametrize("decimals", [2, 9])
def test_loess_equals_r(decimals):
    rng = np.random.default_rng(decimals)
    x = np.sort(rng.normal(size=900).round(decimals))
    y = 3 + np.tanh(x) + 0.1 * rng.standard_t(3, len(x))
    theirs = r(
        "fitted(loess(y ~ x, d, degree = 1, span = 0.2, family = 'symmetric'))",
        packages=[],
        d=pd.DataFrame({"x": x, "y": y}),
    )
    np.testing.assert_allclose(Loess(x).fit(y).fitted, theirs["x"], rtol=1e-9)
