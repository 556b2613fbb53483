import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import shared

from unanimity.affymetrix.formats import find_arrays, scan_arrays
from unanimity.errors import InputError
from unanimity.inputs.duplicates import COLUMNS, find_duplicates, refuse_duplicates


def joined(**cohorts):
    values = pd.concat([v.add_prefix(f"{name}_") for name, v in cohorts.items()], axis=1)
    return values, pd.Series([sample.partition("_")[0] for sample in values], values.columns)


def pairs(**cohorts):
    return find_duplicates(*joined(**cohorts))[["sample", "other"]].to_numpy().tolist()


def tumours(samples, genes=400, seed=0):
    """Log expression with three strong subtypes."""
    rng = np.random.default_rng(seed)
    subtypes = rng.normal(8, 2, (genes, 1)) + rng.normal(0, 1, (genes, 3))
    noise = rng.normal(0, 0.7, (genes, samples))
    return pd.DataFrame(subtypes[:, rng.integers(3, size=samples)] + noise)


def table(name):
    return pd.read_csv(shared(f"data/cohorts/{name}"), sep="\t", index_col=0, engine="pyarrow")


@pytest.fixture(scope="module")
def luad():
    return table("tcga_luad/counts.tsv.gz")


def _quantile_normalised(values):
    target = np.sort(values, axis=0).mean(axis=1)
    return pd.DataFrame(target[values.rank().to_numpy(int) - 1], values.index, values.columns)


def _standardised_genes(values):
    logs = np.log2(values + 1)
    return logs.sub(logs.mean(axis=1), axis=0).div(logs.std(axis=1) + 0.01, axis=0)


CHANGES = {
    "none": lambda v, rng: v,
    "cpm": lambda v, rng: v / v.sum() * 1e6,
    "gene lengths": lambda v, rng: v / rng.lognormal(0, 0.8, (len(v), 1)),
    "rounded logs": lambda v, rng: np.log2(v + 1).round(),
    "quantiles": lambda v, rng: _quantile_normalised(v),
    "z scores": lambda v, rng: _standardised_genes(v),
    "noise": lambda v, rng: v * rng.lognormal(0, 0.3, v.shape),
    "shallow resequencing": lambda v, rng: v * 0 + rng.poisson(v / 20),
    "missing values": lambda v, rng: v.mask(rng.random(v.shape) < 0.05),
    "fewer genes": lambda v, rng: v[::3],
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_real_tumour_is_found_however_it_was_reprocessed(change, luad):
    first, second = luad.iloc[::4, :60], luad.iloc[::4, 57:120]
    second = CHANGES[change](second, np.random.default_rng(0))
    assert pairs(a=first, b=second) == [[f"a_{s}", f"b_{s}"] for s in sorted(luad.columns[57:60])]


def test_no_false_alarm_in_real_matrices(luad):
    assert pairs(luad=luad, lusc=table("tcga_lusc/counts.tsv.gz")) == []
    assert pairs(a=luad.iloc[:, ::2], b=luad.iloc[:, 1::2]) == []
    scanb = table("scanb_gse96058/expression.tsv.gz")
    assert pairs(a=scanb.iloc[:, :200], b=scanb.iloc[:, 200:]) == []
    study = table("desmedt_hatzis/clinical.tsv")["study"]
    assert study.nunique() == 2
    assert find_duplicates(table("desmedt_hatzis/expression.tsv.gz"), study).empty


def test_no_false_alarm_in_tiny_real_cohorts(luad):
    rng = np.random.default_rng(0)
    for _ in range(100):
        sizes = rng.choice([1, 2, 3, 5, 10], 2)
        chosen = luad.iloc[::10, rng.permutation(500)[: sizes.sum()]]
        assert pairs(a=chosen.iloc[:, : sizes[0]], b=chosen.iloc[:, sizes[0] :]) == []


def test_real_arrays_match_only_their_own_copies_in_another_format():
    early, late, text = (
        scan_arrays(find_arrays(shared(f"data/arrays/{folder}")))
        for folder in ("hgu95av2/early", "hgu95av2/late", "hgu95av2_text")
    )
    found = pairs(early=early, late=late, text=text)
    assert sorted(other for _, other in found) == [f"text_{sample}" for sample in text]
    assert all(one.split("_")[1] == other.split("_")[1] for one, other in found)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 1000))
def test_a_rescaled_copy_is_the_only_pair_at_any_size_and_in_any_order(first, second, seed):
    values = tumours(first + second - 1, seed=seed)
    values, cohort = joined(a=values.iloc[:, :first], b=3 * 2 ** values.iloc[:, first - 1 :])
    found = find_duplicates(values, cohort)
    assert found[COLUMNS[:4]].to_numpy().tolist() == [
        [f"a_{first - 1}", "a", f"b_{first - 1}", "b"]
    ]
    assert found["correlation"][0] == pytest.approx(1, abs=1e-5)
    shuffled = values.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    pd.testing.assert_frame_equal(find_duplicates(shuffled, cohort), found, check_exact=True)


@pytest.mark.parametrize("genes", [0, 3, 20, 30, 60])
def test_few_features_raise_no_alarm(genes):
    values = tumours(1000, genes)
    assert pairs(a=values.iloc[:, :500], b=values.iloc[:, 500:]) == []


@pytest.mark.parametrize("blank", [0.0, np.nan])
@pytest.mark.parametrize("size", [1, 30])
def test_blank_samples_are_not_each_others_duplicates(blank, size):
    values = tumours(2 * size)
    values[[0, size]] = blank
    assert pairs(a=values.iloc[:, :size], b=values.iloc[:, size:]) == []


def test_a_replicate_within_a_cohort_does_not_hide_a_duplicate():
    values = tumours(60)
    first = values.iloc[:, :30].assign(again=values[29])
    assert pairs(a=first, b=values.iloc[:, 29:]) == [["a_29", "b_29"], ["a_again", "b_29"]]


def test_the_refusal_has_lines_that_solve_it():
    values = tumours(90).rename(columns={29: 'odd"name'})
    third = values.iloc[:, [29, *range(60, 90)]]
    values, cohort = joined(a=values.iloc[:, :30], b=values.iloc[:, 28:60], c=third)
    with pytest.raises(
        InputError, match=r'(?s)a_28 \(a\) and b_28 .*duplicates = "keep"'
    ) as caught:
        refuse_duplicates(values, cohort)
    lines = re.findall(r"exclude = .*", str(caught.value))
    excluded = [tomllib.loads(line)["exclude"] for line in lines]
    assert excluded == [["b_28", 'b_odd"name'], ['c_odd"name']]
    refuse_duplicates(values.drop(columns=[*excluded[0], *excluded[1]]), cohort)
