"""Classifiers saved by earlier releases still open, and vote as they did."""

from pathlib import Path

import pandas as pd
import pytest

import unanimity as un

VERSION_1 = Path(__file__).with_name("version1")


@pytest.mark.parametrize("kind", ["arrays", "counts", "matrix"])
def test_version_1(kind):
    (samples,) = VERSION_1.glob(f"simulated_{kind}_samples.*")
    classifier = un.load_classifier(VERSION_1 / f"simulated_{kind}.classifier")
    result = classifier.classify(samples)
    expected = pd.read_csv(VERSION_1 / f"simulated_{kind}_votes.tsv", sep="\t")
    assert result.votes.to_numpy().tolist() == expected.to_numpy().tolist()
    assert "simulated data" in result.report(expected["sample"][0])
