"""MAS5 (Affymetrix 2002). Each array stands alone, and the output is linear."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import InputError
from ..kernels import kernel
from .method import Reference
from .selection import select

if TYPE_CHECKING:
    from .formats import ChipDefinition

TARGET = 500
_BANDS = 4
_CELLS_AT_ONCE = 512


class Signal(NamedTuple):
    expression: np.ndarray
    scale_factor: float
    #: The mean of the zones' backgrounds.
    background: float


class Mas5:
    """MAS5, set up for one chip definition."""

    def __init__(self, definition: ChipDefinition) -> None:
        self.offsets = definition.offsets
        self.absent = np.flatnonzero(definition.mm < 0)
        self.cells = np.concatenate([definition.pm, definition.mm]).astype(np.intp)
        self.cells[len(definition.pm) + self.absent] = definition.pm[self.absent]
        y, x = np.divmod(self.cells, definition.columns)
        self.x, self.y = x + 1.0, y + 1.0

        used = np.zeros((definition.rows, definition.columns), bool)
        used.flat[self.cells] = True
        self.zones, centres = [], []
        for left, right, centre_x in _bands(definition.columns):
            for top, bottom, centre_y in _bands(definition.rows):
                y, x = np.nonzero(used[top:bottom, left:right])
                if len(x) > 1:  # a definition may leave part of a chip unused
                    self.zones.append((y + top) * definition.columns + x + left)
                    centres.append((centre_x, centre_y))
        self.centres = np.array(centres)
        if not centres or len(self.absent) == len(definition.pm):
            raise InputError(f"MAS5 needs mismatch probes, and {definition.name} has too few.")

    def corrected(self, intensity: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Background-corrected PMs and MMs (NaN where absent), and the mean background."""
        floors = np.empty((len(self.zones), 2))
        for cells, floor in zip(self.zones, floors, strict=True):
            count = max(2, int(0.02 * len(cells)))
            values = intensity.take(cells)
            values.partition(count - 1)
            floor[:] = values[:count].mean(), values[:count].std(ddof=1)
        if not floors[:, 1].any():
            raise InputError("its dimmest cells are all equal, so MAS5 cannot estimate its noise")
        values = intensity.take(self.cells)
        room = np.empty((3, _CELLS_AT_ONCE))
        _subtract_background(values, self.x, self.y, self.centres, floors, room)
        pm, mm = values.reshape(2, -1)
        mm[self.absent] = np.nan
        return pm, mm, float(floors[:, 0].mean())

    def signal(self, intensity: np.ndarray) -> Signal:
        pm, mm, background = self.corrected(intensity)
        log_signal = np.empty(len(self.offsets) - 1)
        _log_signals(pm, mm, self.offsets, log_signal, np.empty((2, np.diff(self.offsets).max())))
        signal = np.exp2(log_signal)
        trim = int(0.02 * len(signal))
        factor = TARGET / float(np.sort(signal)[trim : len(signal) - trim].mean())
        return Signal(signal * factor, factor, background)

    def thaw(self, reference: Reference) -> None:
        """MAS5 learns nothing from a batch, so it is frozen as it stands."""

    def apply(self, intensity: np.ndarray, thawed: Sequence[None]) -> list[np.ndarray]:
        expression = self.signal(intensity).expression
        return [expression.copy() for _ in thawed]


def _bands(side: int) -> list[tuple[int, int, float]]:
    """Each band's zero-based start and stop, and its centre counted from one."""
    return [
        (k * side // _BANDS, (k + 1) * side // _BANDS, (k + 0.5) * side / _BANDS + 0.5)
        for k in range(_BANDS)
    ]


@kernel
def _subtract_background(
    values: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    centres: np.ndarray,
    floors: np.ndarray,
    room: np.ndarray,
) -> None:
    """Weigh each zone by 1/(distance² + 100), and leave every cell at least half its noise."""
    total, background, noise = room[0], room[1], room[2]
    for first in range(0, len(values), _CELLS_AT_ONCE):
        size = min(_CELLS_AT_ONCE, len(values) - first)
        cells, across, down = values[first:], x[first:], y[first:]
        for i in range(size):
            total[i] = background[i] = noise[i] = 0.0
        for zone in range(len(centres)):
            centre_x, centre_y = centres[zone, 0], centres[zone, 1]
            level, spread = floors[zone, 0], floors[zone, 1]
            for i in range(size):
                dx, dy = across[i] - centre_x, down[i] - centre_y
                weight = 1 / (dx * dx + dy * dy + 100)
                total[i] += weight
                background[i] += weight * level
                noise[i] += weight * spread
        for i in range(size):
            cells[i] = max(cells[i] - background[i] / total[i], noise[i] / total[i] / 2)


@kernel
def biweight(values: np.ndarray, size: int, work: np.ndarray) -> float:
    """Tukey's one-step biweight of `values[:size]`."""
    for i in range(size):
        work[i] = values[i]
    median = select(work, size, (size - 1) / 2)
    for i in range(size):
        work[i] = abs(values[i] - median)
    scale = 5 * select(work, size, (size - 1) / 2) + 0.0001
    total = weights = 0.0
    for i in range(size):
        u = (values[i] - median) / scale
        weight = max(0.0, 1 - u * u)
        total += weight * weight * values[i]
        weights += weight * weight
    return total / weights


@kernel
def _log_signals(
    pm: np.ndarray, mm: np.ndarray, offsets: np.ndarray, log_signal: np.ndarray, room: np.ndarray
) -> None:
    """A pair without an MM is treated like one whose MM is too bright to use."""
    values, work = room[0], room[1]
    for s in range(len(log_signal)):
        first, size = offsets[s], offsets[s + 1] - offsets[s]
        paired = np.intp(0)
        for j in range(first, first + size):
            values[paired] = math.log2(pm[j] / mm[j])
            paired += mm[j] > 0
        specific = biweight(values, paired, work) if paired else 0.0
        if specific <= 0.03:
            specific = 0.03 / (1 + (0.03 - specific) / 10)
        ratio = 2.0**-specific
        for j in range(size):
            match, mismatch = pm[first + j], mm[first + j]
            values[j] = max(match - (mismatch if mismatch < match else match * ratio), 2.0**-20)
        for j in range(size):
            values[j] = math.log2(values[j])
        log_signal[s] = biweight(values, size, work)
