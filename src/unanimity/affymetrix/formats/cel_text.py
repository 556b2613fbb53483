"""The cell lines of a text CEL file: x, y, mean, standard deviation and pixels."""

from __future__ import annotations

import re

import numpy as np

from ...kernels import kernel
from .content import FormatError

_SHORTEST_LINE = len("0 0 1 0 1")
_NUMBER = rb"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_LINE = re.compile(
    rb"[ \t]*(\d{1,9})[ \t]+(\d{1,9})[ \t]+(-?%b)[ \t]+-?%b[ \t]+\d+[ \t\r]*(?:\n|\Z)"
    % (_NUMBER, _NUMBER)
)
# Up to 15 digits and their power of ten are exact doubles, so one division rounds correctly.
_EXACT_DIGITS = 15
_POWERS = np.array([float(10**power) for power in range(_EXACT_DIGITS + 1)])
_TAB, _NEWLINE, _RETURN, _SPACE, _POINT, _ZERO, _NINE = b"\t\n\r .09"
# Unsigned positions spare numba its test for negative indices.
_ONE = np.uint64(1)


def read_cells(content: bytes, position: int, rows: int, columns: int) -> np.ndarray:
    """The means of the lines from `position` on, which must give each cell exactly once."""
    cells = rows * columns
    if len(content) - position < cells * _SHORTEST_LINE:
        last = _line_number(content, len(content))
        raise FormatError(f"it is cut short at line {last:,}, with {cells:,} cells due")
    means = np.full(cells, np.nan)
    whole_lines = np.frombuffer(content, np.uint8, content.rfind(b"\n") + 1)
    done = 0
    while True:
        position, done = _read_usual_lines(whole_lines, position, done, columns, means)
        if done == cells:
            return means
        position = _read_any_line(content, position, columns, means)
        done += 1


def _read_any_line(content: bytes, position: int, columns: int, means: np.ndarray) -> int:
    """Read the line at which the kernel stopped, or say what is wrong with it."""
    if line := _LINE.match(content, position):
        x, y = int(line[1]), int(line[2])
        cell = x + y * columns
        if x >= columns or cell >= means.size:
            fault = f"has the cell ({x}, {y}), which is off the chip"
        elif not np.isnan(means[cell]):
            fault = f"repeats the cell ({x}, {y})"
        else:
            means[cell] = float(line[3])
            return line.end()
    elif content.find(b"\n", position) < 0:
        fault = "is cut short"
    elif text := content[position : position + 60].partition(b"\n")[0].strip():
        fault = f"is damaged: {ascii(text.decode('latin-1'))}"
    else:
        fault = f"is blank, with {np.isnan(means).sum():,} of the cells still due"
    raise FormatError(f"line {_line_number(content, position):,} {fault}")


def _line_number(content: bytes, position: int) -> int:
    return content.count(b"\n", 0, position) + 1


@kernel
def _read_usual_lines(
    text: np.ndarray, start: int, done: int, columns: int, means: np.ndarray
) -> tuple[int, int]:
    """Fill `means` until a line is not as scanners write it. Returns its start and the count read.

    `text` ends with a newline, at which every inner loop stops.
    """
    while done < means.size and start < text.size:
        at = np.uint64(start)
        x, at, sound_x = _integer(text, at)
        if not sound_x or text[at] != _TAB:
            break
        y, at, sound_y = _integer(text, at + _ONE)
        if not sound_y or text[at] != _TAB:
            break
        mean, at, sound_mean = _decimal(text, at + _ONE)
        if not sound_mean or text[at] != _TAB:
            break
        _, at, sound_sd = _decimal(text, at + _ONE)
        if not sound_sd or text[at] != _TAB:
            break
        _, at, sound_pixels = _integer(text, at + _ONE)
        if text[at] == _RETURN:
            at += _ONE
        if not sound_pixels or text[at] != _NEWLINE or x >= columns:
            break
        cell = np.uint64(x + y * columns)
        if cell >= np.uint64(means.size) or not np.isnan(means[cell]):
            break
        means[cell] = mean
        start = np.int64(at + _ONE)  # type: ignore[assignment]
        done += 1
    return start, done


@kernel
def _integer(text: np.ndarray, at: np.uint64) -> tuple[int, np.uint64, bool]:
    while text[at] == _SPACE:
        at += _ONE
    first, value = at, 0
    while _ZERO <= text[at] <= _NINE:
        value = 10 * value + (text[at] - _ZERO)
        at += _ONE
    return value, at, 0 < int(at - first) <= 9


@kernel
def _decimal(text: np.ndarray, at: np.uint64) -> tuple[float, np.uint64, bool]:
    value, at, sound = _integer(text, at)
    places = 0
    if text[at] == _POINT:
        at += _ONE
        while _ZERO <= text[at] <= _NINE and places < _EXACT_DIGITS - 9:
            value = 10 * value + (text[at] - _ZERO)
            places += 1
            at += _ONE
    return value / _POWERS[places], at, sound
