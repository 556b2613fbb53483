"""Probe sequences: Affymetrix's probe_tab files, and the join of any table to a definition."""

from __future__ import annotations

import io

import numpy as np
import pandas as pd

from .chips import chip_key
from .content import MAX_SIDE, FormatError
from .layout import PROBE_LENGTH, UNKNOWN_BASE, ProbeTable, base_codes

# Each column under Affymetrix's name, and under that of the R packages.
_LABELS = {
    "probesetname": "probe_set",
    "probesetid": "probe_set",
    "probex": "x",
    "x": "x",
    "probey": "y",
    "y": "y",
    "probesequence": "sequence",
    "sequence": "sequence",
}


def read_probe_tab(content: bytes) -> ProbeTable:
    """Tab-separated text with Probe Set Name, Probe X, Probe Y and Probe Sequence."""
    try:
        table = pd.read_csv(
            io.BytesIO(content),
            sep="\t",
            usecols=lambda label: chip_key(label) in _LABELS,
            dtype=object,
            na_filter=False,
            encoding="latin-1",
        ).rename(columns=lambda label: _LABELS[chip_key(label)])
        if sorted(table.columns) != ["probe_set", "sequence", "x", "y"]:
            raise FormatError(
                "it is neither a probe package nor a tab-separated file whose first line has "
                "Probe Set Name, Probe X, Probe Y and Probe Sequence"
            )
        table = table[table["probe_set"] != ""]
        places = table[["x", "y"]].to_numpy().astype(float)
        if not np.isin(places, np.arange(MAX_SIDE)).all():
            raise FormatError("Probe X and Probe Y must be whole numbers that lie on the chip")
        x, y = places.astype(np.int64).T
    except ValueError as error:
        raise FormatError(f"it is not a sound probe_tab file ({error})") from None
    probe_set, sequence = (
        np.array([text.strip().encode("latin-1") for text in table[label]], object)
        for label in ("probe_set", "sequence")
    )
    return ProbeTable(None, probe_set, x, y, sequence)


def join_sequences(
    table: ProbeTable, probe_sets: list[str], offsets: np.ndarray, pm: np.ndarray, columns: int
) -> tuple[np.ndarray, float]:
    """Each pair's base codes, and the share of pairs that the table puts in the same set and cell.

    The join is on the cell. As in gcrma, rows of probe sets that are not defined are ignored.
    """
    numbers = {name.encode("latin-1"): number for number, name in enumerate(probe_sets)}
    owner = np.array([numbers.get(name, -1) for name in table.probe_set], np.int64)
    # One byte more than a probe shows up sequences that are too long.
    letters = table.sequence.astype(f"S{PROBE_LENGTH + 1}").view(np.uint8)
    letters = letters.reshape(-1, PROBE_LENGTH + 1)
    bases = base_codes(letters[:, :-1])
    usable = (owner >= 0) & (letters[:, -1] == 0) & (bases != UNKNOWN_BASE).all(axis=1)
    usable &= (table.x >= 0) & (table.x < columns) & (table.y >= 0) & (table.y < MAX_SIDE)
    owner, bases, cell = owner[usable], bases[usable], (table.x + table.y * columns)[usable]

    row_of = np.full(max(pm.max(), cell.max(initial=0)) + 1, -1)
    row_of[cell] = np.arange(cell.size)
    if (clash := (bases[row_of[cell]] != bases).any(axis=1)).any():
        y, x = divmod(cell[clash.argmax()], columns)
        raise FormatError(f"it gives the cell ({x}, {y}) two different sequences")
    sequences = np.vstack([bases, np.full((1, PROBE_LENGTH), UNKNOWN_BASE, np.uint8)])[row_of[pm]]
    pair_owner = np.repeat(np.arange(len(probe_sets)), np.diff(offsets))
    agree = pd.Index(pair_owner * row_of.size + pm).isin(owner * row_of.size + cell)
    return sequences, float(agree.mean())
