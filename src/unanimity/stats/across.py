"""Ensembles across signatures: every patient's scores, and two signatures' calls combined."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..ensemble import NEITHER, Votes, agreed, as_codes, as_labels
from ..errors import InputError, UnsupportedError


def ensemble_scores(votes: Iterable[Votes]) -> pd.DataFrame:
    """Patients × signatures: how many pipelines call the patient high risk.

    As in the paper's figure, signatures run from the most unanimous patients to the fewest.
    Patients run from the lowest total score to the highest.
    """
    ranked = sorted(votes, key=lambda each: (np.sum(each.codes == NEITHER), each.signature))
    if not ranked:
        raise UnsupportedError("Ensemble scores need at least one scored signature.")
    scores = pd.DataFrame({each.signature: each.n_high for each in ranked}).sort_index()
    scores = scores.iloc[np.argsort(scores.sum(axis=1).to_numpy(), kind="stable")]
    return scores.rename_axis(index="sample", columns="signature")


def combined_calls(first: Votes, second: Votes) -> pd.DataFrame:
    """Patients × four classifiers, ready for `hazard_ratios`: both ensembles, then two blends.

    `intersection` classifies the patients to whom both ensembles give the same risk. `union`
    classifies those whom either does, unless the two conflict.
    """
    if first.signature == second.signature:
        raise InputError(f"Combine two different signatures, not {first.signature} with itself.")
    calls = pd.DataFrame({each.signature: each.calls for each in (first, second)})
    codes = as_codes(calls)
    return calls.fillna("unclassified").assign(
        intersection=as_labels(agreed(codes), calls.index),
        union=as_labels(np.sign(codes.sum(axis=1)), calls.index),
    )
