"""Preprocessing one new array against what a study taught, whoever else is in its batch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError, UnsupportedError
from .algorithms import set_up
from .engine import ArraySet, check_fit
from .formats import Cel, ChipDefinition
from .method import Reference

#: A mean over fewer arrays would give one of them away.
FEWEST_ARRAYS = 3


def learn(
    array_set: ArraySet, algorithm: str, annotation: str, cohort: str | None
) -> dict[str, np.ndarray | float]:
    """The reference of one cohort, or of all merged if `cohort` is None. It describes no one array.

    RMA keeps `probe_effects` and its `target` at `target_ranks`, and GCRMA also its `slope`. MBEI
    keeps `probe_effects` and the mean normalised array as its `baseline`. MAS5 needs nothing.
    """
    if algorithm == "mas5":
        return {}
    reference = array_set.learnt(algorithm, annotation, cohort)
    arrays = array_set.arrays if cohort is None else array_set.cohorts[cohort]
    if len(arrays) < FEWEST_ARRAYS:
        raise UnsupportedError(
            f"A frozen reference needs at least {FEWEST_ARRAYS} arrays, or it would reveal a "
            f"patient's values, and {cohort or 'the study'} has {len(arrays)}."
        )
    return dict(reference)


class FrozenPipelines:
    """Many `(algorithm, annotation, reference)` at once, set up once for any number of arrays.

    `definitions` gives each annotation's chip definition. Threads may share an instance.
    """

    def __init__(
        self,
        definitions: Mapping[str, ChipDefinition],
        pipelines: Sequence[tuple[str, str, Reference]],
    ) -> None:
        self._definitions = dict(definitions)
        self._methods: dict[tuple[str, str], Any] = {}
        self._thawed: dict[tuple[str, str], dict[int, Any]] = {}
        for position, (algorithm, annotation, reference) in enumerate(pipelines):
            names, definition = (algorithm, annotation), definitions[annotation]
            if names not in self._methods:
                self._methods[names], self._thawed[names] = set_up(algorithm, definition), {}
            if algorithm != "mas5" and len(reference["probe_effects"]) != len(definition.pm):
                raise InputError(f"The {algorithm} reference was not learnt on {definition.name}.")
            self._thawed[names][position] = self._methods[names].thaw(reference)

    def apply(self, cel: Cel) -> list[np.ndarray]:
        """For each pipeline, the array's value for every probe set, on the algorithm's own scale.

        An InputError says why an array cannot be preprocessed; the caller knows its name.
        """
        check_fit(cel.header, self._definitions.values())
        results: dict[int, np.ndarray] = {}
        for names, thawed in self._thawed.items():
            values = self._methods[names].apply(cel.intensity, list(thawed.values()))
            results.update(zip(thawed, values, strict=True))
        return [results[position] for position in range(len(results))]


def apply(cel: Cel, definition: ChipDefinition, algorithm: str, reference: Reference) -> np.ndarray:
    """One array's value for every probe set under one reference from `learn`."""
    return FrozenPipelines({"": definition}, [(algorithm, "", reference)]).apply(cel)[0]
