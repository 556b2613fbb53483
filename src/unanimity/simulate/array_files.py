"""Simulated arrays and chips in Affymetrix's own formats."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from isal import igzip

from ..affymetrix.formats.cel import BINARY_CELL
from .hybridisation import MIDDLE_BASE, Probes
from .study_files import write_if_changed

#: Each probe set's pairs, as indices into a chip's `Probes`.
ProbeSets = Mapping[str, np.ndarray]

_CELL_HEADER = (
    "X Y PROBE FEAT QUAL EXPOS POS CBASE PBASE TBASE ATOM INDEX CODONIND CODON REGIONTYPE REGION"
).replace(" ", "\t")


def write_cel(path: Path, chip: str, side: int, intensity: np.ndarray) -> None:
    """A gzipped version 4 CEL file."""
    scan = f"[0..46000]  simulated:CLS={side} RWS={side} \x14  \x14 {chip}.1sq" + " \x14 " * 9 + "6"
    header = (
        f"Cols={side}\nRows={side}\nTotalX={side}\nTotalY={side}\nOffsetX=0\nOffsetY=0\n"
        f"DatHeader={scan}\nAlgorithm=Simulated\n"
    )
    strings = [struct.pack("<i", len(text)) + text.encode() for text in (header, "Simulated", " ")]
    cells = np.zeros(intensity.size, BINARY_CELL)
    cells["mean"], cells["pixels"] = intensity, 16
    start = struct.pack("<5i", 64, 4, side, side, cells.size)
    content = b"".join([start, *strings, bytes(16), cells.tobytes()])
    write_if_changed(path, igzip.compress(content, 1, mtime=0))


def write_cdf(path: Path, probes: Probes, sets: ProbeSets) -> None:
    """A gzipped text CDF."""
    side, cells, bases = probes.side, probes.pm.tolist(), probes.sequences[:, MIDDLE_BASE].tolist()
    lines = [
        f"[CDF]\nVersion=GC3.0\n\n[Chip]\nName={probes.chip}\nRows={side}\nCols={side}\n"
        f"NumberOfUnits={len(sets)}\nMaxUnit={len(sets)}\nNumQCUnits=0\nChipReference="
    ]
    for unit, (name, pairs) in enumerate(sets.items(), 1):
        sizes = f"NumAtoms={len(pairs)}\nNumCells={2 * len(pairs)}"
        lines.append(
            f"\n[Unit{unit}]\nName=NONE\nDirection=1\n{sizes}\nUnitNumber={unit}\nUnitType=3\n"
            f"NumberBlocks=1\n\n[Unit{unit}_Block1]\nName={name}\nBlockNumber=1\n{sizes}\n"
            f"StartPosition=0\nStopPosition={len(pairs) - 1}\nCellHeader={_CELL_HEADER}"
        )
        for atom, pair in enumerate(pairs.tolist()):
            target = "TGCA"[bases[pair]]
            for below, base in enumerate(("ACGT"[bases[pair]], target)):
                cell = cells[pair] + below * side
                lines.append(
                    f"Cell{2 * atom + below + 1}={cell % side}\t{cell // side}\tN\tcontrol\t"
                    f"{name}\t{atom}\t13\t{target}\t{base}\t{target}\t{atom}\t{cell}\t-1\t-1\t99\t"
                )
    _write_lines(path, lines)


def write_probe_tab(path: Path, probes: Probes, sets: ProbeSets) -> None:
    """A gzipped table of the perfect matches' sequences."""
    letters = np.frombuffer(b"ACGT", np.uint8)[probes.sequences]
    sequences = letters.view(f"S{letters.shape[1]}").ravel().astype(str).tolist()
    y, x = (axis.tolist() for axis in np.divmod(probes.pm, probes.side))
    rows = (
        f"{name}\t{x[pair]}\t{y[pair]}\t{sequences[pair]}"
        for name, pairs in sets.items()
        for pair in pairs.tolist()
    )
    _write_lines(path, ["Probe Set Name\tProbe X\tProbe Y\tProbe Sequence", *rows])


def _write_lines(path: Path, lines: list[str]) -> None:
    write_if_changed(path, igzip.compress("\n".join([*lines, ""]).encode(), 1, mtime=0))
