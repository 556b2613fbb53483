"""Large delimited tables of numbers, parsed block by block on several threads."""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..errors import InputError
from ..parallel import Workers
from .cells import (
    MISSING_NUMBER,
    NotANumberError,
    cell_text,
    decimal_mark,
)
from .layout import Block, Grid, Layout, find_layout
from .text import Head, lines_of, read_head

_BLOCK_CHARACTERS = 2**21
_GEO_END = "!series_matrix_table_end"
_USUAL_NULLS = ["", "NA", "null"]
_NULLS = sorted({form(cell) for cell in MISSING_NUMBER for form in (str, str.upper, str.title)})


def read_delimited(stream: IO[str], path: Path, whole: bool, workers: Workers) -> Grid:
    head = read_head(stream, path)
    if head.geo and not head.series_matrix:
        raise InputError(f"{path} describes a GEO platform and has no values. Give it as `genes`.")
    if head.geo and len(head.lines) < 4 and _GEO_END in "".join(head.lines[:2]):
        raise InputError(
            f"{path} describes the samples but has no values, as is usual for RNA-seq. Give it as "
            "`clinical`, and the series' supplementary table as `counts` or `matrix`."
        )
    rows = [head.rows([line], path, n)[0] for n, line in enumerate(head.lines)]
    layout, start = find_layout(rows, path, whole, head.separator)
    shown = [row[n] for row in rows[start:] for n in layout.numbers[:200] if n < len(row)]
    try:
        mark = decimal_mark(shown, head.separator, whole=whole)
    except NotANumberError as error:
        raise InputError(f"{path}: {error}.") from None
    parser = _Parser(head, layout, mark)
    texts = _blocks(stream, head, start, path, len(layout.header))
    grid = layout.assemble(_parsed(parser, texts, len(head.preamble) + start, workers))
    if rows[0][:1] in (["#1.2"], ["#1.3"]) and rows[1][:1] > [""]:
        promised = rows[1][0]
        if promised.isdecimal() and len(grid.values) < int(promised):
            raise InputError(
                f"{path} has {len(grid.values)} of its {promised} rows: it is cut off."
            )
    platform = re.search(r"!Sample_platform_id\W+(GPL\d+)", "".join(head.preamble))
    return replace(grid, geo_platform=platform[1] if platform else "", genes_in_rows=head.geo)


def _blocks(stream: IO[str], head: Head, start: int, path: Path, width: int) -> Iterator[str]:
    """The lines of values, in pieces. Arrow's cost per column needs many rows to pay off."""
    size = min(max(_BLOCK_CHARACTERS, 1500 * width), 2**25)
    text = "".join(head.lines[start:]) + stream.read(size)
    while text:
        text += next(lines_of(stream, path), "")
        if head.geo and (end := text.find(_GEO_END, max(0, len(text) - 4 * width - 999))) >= 0:
            yield text[:end].removesuffix('"')
            return
        yield text
        text = stream.read(size)
    if head.geo:
        raise InputError(f"{path} ends before {_GEO_END}: it is cut off. Download it again.")


def _parsed(
    parser: _Parser, texts: Iterator[str], before: int, workers: Workers
) -> Iterator[Block]:
    for text, block in workers.local().map(parser, texts):
        if block is None:
            rows = parser.head.rows(io.StringIO(text), parser.layout.name, before)
            block = parser.layout.from_cells(rows, before)
        before += len(block[0])
        yield block


class _Parser:
    """Reads plainly written numbers with Arrow. Gives None for anything else."""

    def __init__(self, head: Head, layout: Layout, mark: str) -> None:
        self.head, self.layout = head, layout
        self.names = [str(n) for n in range(len(layout.header))]
        # The quickest reading first: Arrow pays for each missing marker in each column and block.
        readings = [(pa.float64(), nulls) for nulls in ([], _USUAL_NULLS, _NULLS)]
        self.readings = [
            pyarrow.csv.ConvertOptions(
                column_types={str(n): pa.string() for n in layout.labels}
                | {str(n): number for n in layout.numbers},
                null_values=nulls,
                decimal_point=mark,
                check_utf8=False,
            )
            for number, nulls in [(pa.int32(), _NULLS[:0])] * layout.whole + readings
        ]
        self.likeliest = 0

    def __call__(self, text: str) -> tuple[str, Block | None]:
        """The block, or else its text."""
        table = self._table(text.encode())
        if table is None or not table.num_rows:
            return text, None
        (batch,) = table.combine_chunks().to_batches()
        numbers = batch.select(self.layout.numbers)
        floating = pa.types.is_floating(numbers.schema[0].type)
        values = numbers.to_tensor(null_to_nan=floating, row_major=False).to_numpy()
        names = [list(map(cell_text, batch.column(n).to_pylist())) for n in self.layout.labels]
        if any("\n" in name for name in itertools.chain(*names)):
            return text, None
        return "", (np.array(names, dtype=object).T, values)

    def _table(self, data: bytes) -> pa.Table | None:
        options = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(data) + 1, column_names=self.names
        )
        fields = pyarrow.csv.ParseOptions(delimiter=self.head.separator)
        for number in range(self.likeliest, len(self.readings)):
            with suppress(pa.ArrowInvalid):
                table = pyarrow.csv.read_csv(
                    pa.py_buffer(data), options, fields, self.readings[number]
                )
                self.likeliest = number
                return table
        return None
