"""Small Affymetrix files made to order, and seeded damage to any file."""

import io
import tarfile

import numpy as np
from support import shared

from unanimity.affymetrix.formats import ArrayFile, CelHeader, read_cel

TEST3 = CelHeader("Test3", 126, 126)
#: The line of `text_cel` that holds the first cell.
FIRST_CELL_LINE = 12


def shared_test3(relative):
    return shared(f"data/formats/affymetrix/test3/{relative}")


def text_cel(means=range(100, 112), *, chip="Tiny", rows=3, columns=4):
    scan = f"[0..1] x:CLS=1 \x14 \x14 {chip}.1sq \x14 6" if chip else ""
    lines = ["[CEL]", "Version=3", "", "[HEADER]", f"Cols={columns}", f"Rows={rows}"]
    lines += [f"DatHeader={scan}", "", "[INTENSITY]", f"NumberCells={rows * columns}"]
    lines += ["CellHeader=X\tY\tMEAN\tSTDV\tNPIXELS"]
    lines += [
        f"{n % columns:3}\t{n // columns:3}\t{mean}\t9.5\t 16" for n, mean in enumerate(means)
    ]
    return "\r\n".join([*lines, "", "[MASKS]", "NumberCells=0", ""]).encode()


def read_bytes_as_cel(content, folder):
    (folder / "GSM1.CEL").write_bytes(content)
    return read_cel(ArrayFile("GSM1", folder / "GSM1.CEL"))


def tar_of(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def damaged_copies(content, count):
    """Cuts, deletions, stray bytes and extreme integers. Half fall in the header."""
    rng = np.random.default_rng(0)
    extremes = [b"\xff\xff\xff\x7f", b"\x7f\xff\xff\xff", b"\xff" * 4, bytes(4), b"9" * 30, b"\n"]
    for number in range(count):
        at = int(rng.integers(len(content) if number % 2 else min(len(content), 700)))
        word = extremes[rng.integers(len(extremes))]
        yield [
            content[:at],
            content[:at] + content[at + int(rng.integers(1, 50)) :],
            content[:at] + rng.bytes(1) + content[at + 1 :],
            content[:at] + word + content[at + len(word) :],
            content[:at] + rng.bytes(20) + content[at:],
        ][number % 5]
