"""A simulated chip, and the intensities that a scanner would read from it.

The model is the usual one (Wu et al. 2004, JASA 99:909): optical background, plus non-specific
binding that depends on the probe's sequence, plus specific binding.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..affymetrix.formats.layout import PROBE_LENGTH

MIDDLE_BASE = PROBE_LENGTH // 2
_SATURATION = 46_000


@dataclass(frozen=True, eq=False)
class Probes:
    """The probe pairs on a square chip. Each mismatch lies one row below its perfect match."""

    chip: str
    side: int
    pm: np.ndarray
    #: Pairs × 25, with 0 to 3 for ACGT.
    sequences: np.ndarray
    #: The gene whose RNA each pair really binds, as a row of the expression matrix.
    target: np.ndarray


def pair_cells(side: int) -> np.ndarray:
    """Every place for a perfect match: the odd rows, as on Affymetrix's chips."""
    return (np.arange(1, side - 1, 2)[:, None] * side + np.arange(side)).ravel()


def draw_sequences(pairs: int, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(4, size=(pairs, PROBE_LENGTH), dtype=np.uint8)


def _stickiness(sequences: np.ndarray) -> np.ndarray:
    """C binds best and A worst, and the middle of a probe matters most."""
    weight = np.sin(np.linspace(0, np.pi, PROBE_LENGTH)).astype(np.float32)
    return (np.array([-0.5, 0.5, 0.1, -0.1], np.float32)[sequences] * weight).sum(axis=1)


class Hybridiser:
    """Holds the probe effects, which are the same in every cohort on a chip."""

    def __init__(self, probes: Probes, rng: np.random.Generator) -> None:
        self.probes = probes
        pairs = len(probes.pm)
        mismatches = probes.sequences.copy()
        mismatches[:, MIDDLE_BASE] = 3 - mismatches[:, MIDDLE_BASE]
        stickiness = np.stack([_stickiness(probes.sequences), _stickiness(mismatches)])
        quirk = rng.normal(0, 0.35, pairs) + rng.normal(0, 0.25, (2, pairs))
        self.non_specific = np.exp(3.7 + 0.5 * stickiness + quirk).astype(np.float32)
        response = np.exp(4.3 + 0.25 * stickiness[0] + rng.normal(0, 0.55, pairs))
        self.specific = np.stack([response, response * rng.beta(2, 6, pairs)]).astype(np.float32)
        self.distance_from_tail = rng.uniform(-1, 1, pairs).astype(np.float32)

    def scan(self, expression: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The cells of an array for each column of log2 `expression`, all from one laboratory."""
        side, pm = self.probes.side, self.probes.pm
        laboratory = rng.normal(0, 0.2, 3)
        specific = self.specific * np.exp(0.1 * rng.standard_normal(len(pm), np.float32))
        axis = np.linspace(-1, 1, side, dtype=np.float32)
        for tumour in expression.T:
            brightness, haze, glow = np.exp(laboratory + rng.normal(0, 0.25, 3)).tolist()
            decay, slope_x, slope_y = rng.normal(0, [0.15, 0.08, 0.08]).tolist()
            rna = np.exp2(tumour[self.probes.target] + decay * self.distance_from_tail)
            bound = brightness * (specific * rna + haze * self.non_specific)
            cells = (45 * glow * (1 + slope_x * axis + slope_y * axis[:, None]).clip(0.3)).ravel()
            cells[np.stack([pm, pm + side])] += bound / (1 + bound / _SATURATION)
            yield add_noise(cells, 0.12, rng)


def add_noise(cells: np.ndarray, sd: float, rng: np.random.Generator) -> np.ndarray:
    """Multiplicative noise, then the scanner's rounding to one decimal."""
    return (cells * np.exp(sd * rng.standard_normal(cells.size, np.float32))).round(1)
