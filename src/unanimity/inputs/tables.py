"""Small tables as text cells, from delimited text, workbooks, Parquet or DataFrames."""

from __future__ import annotations

import csv
import itertools
import os
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError, examples, suggestion
from .cells import MISSING_NUMBER, category, cell_text, looks_numeric, word
from .text import Head, file_format, lines_of, open_text, read_head

#: A path, a DataFrame, or an object with AnnData's `X`, `obs` and `var`.
Source = Any

MAX_TABLE_CELLS = 50_000_000
MAX_TABLE_BYTES = 2**30
_HEADER_ROWS = 200


@dataclass(frozen=True, eq=False)
class Table:
    """Trimmed text cells under the file's own column names, which may repeat or be empty."""

    #: What messages call it.
    name: str
    cells: pd.DataFrame
    separator: str = ""

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def at(self, position: int) -> np.ndarray:
        return self.cells.iloc[:, position].to_numpy()

    def find(self, column: str) -> int | None:
        """The column's position. Case and punctuation matter only where they must."""
        for form in (str, category, word):
            wanted = form(cell_text(column))
            found = [n for n, name in enumerate(self.columns) if wanted and form(name) == wanted]
            if any((self.at(other) != self.at(found[0])).any() for other in found[1:]):
                raise InputError(
                    f"{self.name} has {len(found)} columns named '{column}'. Rename all but one."
                )
            if found:
                return found[0]
        return None

    def position(self, column: str) -> int:
        if (found := self.find(column)) is None:
            advice = suggestion(column, filter(None, self.columns))
            raise InputError(f"{self.name} has no column '{column}'. {advice}")
        return found

    def column(self, column: str) -> np.ndarray:
        return self.at(self.position(column))

    def take(self, rows: Any) -> Table:
        return replace(self, cells=self.cells.iloc[rows])


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def is_anndata(source: Source) -> bool:
    return not isinstance(source, pd.DataFrame) and all(
        hasattr(source, part) for part in ("X", "obs", "var")
    )


def read_table(
    source: Source, what: str, *, sheet: str | None = None, expected: Collection[str] = ()
) -> Table:
    """A table with a header. `expected` column names help to find the header and the sheet.

    A GEO series matrix gives its table of samples, and an AnnData its `obs`.
    """
    if not is_path(source):
        frame = source.obs if is_anndata(source) else source
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"The {what} must be a path or a DataFrame, not {type(source)}.")
        return _tabulate(f"The {what}", frame_rows(frame), 0)
    rows, separator = read_rows(Path(source), sheet=sheet, expected=expected)
    header = find_header(rows[:_HEADER_ROWS], source, expected)
    return _tabulate(str(source), rows, header, separator)


def read_rows(
    path: Path, *, sheet: str | None = None, expected: Collection[str] = ()
) -> tuple[list[list[str]], str]:
    """Every row of a file, titles and blank rows included, and its separator if it is text."""
    form = file_format(path)
    if form == "workbook":
        return _sheet_rows(path, sheet, expected), ""
    if sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet '{sheet}'.")
    if form == "parquet":
        return frame_rows(read_parquet(path, MAX_TABLE_CELLS)), ""
    with open_text(path) as stream:
        head = read_head(stream, path)
        if head.geo and "series_matrix" in head.preamble[-1]:
            return _geo_samples(head, path), head.separator
        lines = _limited(itertools.chain(head.lines, lines_of(stream, path)), head, path)
        if head.geo:  # platform tables quote nothing, yet have quotation marks in their text
            body = itertools.takewhile(lambda line: not line.startswith("!"), lines)
            return [[cell.strip() for cell in line.split("\t")] for line in body], "\t"
        return split_rows(head, lines, path), head.separator


def split_rows(head: Head, lines: Iterable[str], name: object, before: int = 0) -> list[list[str]]:
    """Lines as rows of cells. `before` counts the lines above them, for messages."""
    rows: list[list[str]] = []
    for_strictness = head.separator != "\t"
    try:
        for row in head.split(lines, strict=for_strictness):
            if any("\n" in cell and cell.count(head.separator) >= len(row) > 0 for cell in row):
                if head.separator == "\t":
                    raise csv.Error("it swallows the next rows")
            rows.append([cell_text(cell) for cell in row])
    except csv.Error as error:
        raise InputError(
            f"{name}, row {before + len(rows) + 1}: a quotation mark is out of place or never "
            f"closed ({error}). Correct that row."
        ) from None
    return rows


def _limited(lines: Iterable[str], head: Head, path: Path) -> Iterator[str]:
    cells = size = 0
    for line in lines:
        cells += line.count(head.separator) + 10  # a row costs about as much as ten cells
        size += len(line)
        if cells > MAX_TABLE_CELLS or size > MAX_TABLE_BYTES:
            raise _too_large(path)
        yield line


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path} is over the limit of {MAX_TABLE_CELLS:,} cells or {MAX_TABLE_BYTES >> 30} GiB "
        "for a workbook, or for a clinical, gene or signature table. Is it the right file?"
    )


def read_parquet(path: Path, most_cells: int) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            if file.metadata.num_rows * file.metadata.num_columns > most_cells:
                raise InputError(f"{path} is over the limit of {most_cells:,} cells.")
            return file.read().to_pandas(self_destruct=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from None


def has_labels(index: pd.Index) -> bool:
    """Whether a DataFrame's index is more than pandas' own numbering."""
    return any(index.names) or not index.equals(pd.RangeIndex(len(index)))


def frame_rows(frame: pd.DataFrame) -> list[list[str]]:
    """The header and rows of a DataFrame, with a meaningful index as its first columns."""
    header, columns = list(frame.columns), [column for _, column in frame.items()]
    if has_labels(frame.index):
        header = [*frame.index.names, *header]
        columns = [*map(frame.index.get_level_values, range(frame.index.nlevels)), *columns]
    names = ["" if str(name).startswith("Unnamed: ") else name for name in header]
    return [[cell_text(cell) for cell in row] for row in (names, *zip(*columns, strict=True))]


def _sheet_rows(path: Path, sheet: str | None, expected: Collection[str]) -> list[list[str]]:
    """The named sheet, or else the first with the expected columns, or else the first table."""
    from python_calamine import CalamineError, CalamineWorkbook

    def rows(name: str, most: int | None = None) -> list[list[str]]:
        cells = book.get_sheet_by_name(name)
        if cells.height * cells.width > MAX_TABLE_CELLS:
            raise _too_large(path)
        return [[cell_text(cell) for cell in row] for row in cells.to_python(nrows=most)]

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_TABLE_BYTES:
                    raise _too_large(path)
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = book.sheet_names
        if sheet is not None:
            if not (named := [name for name in names if category(name) == category(sheet)]):
                raise InputError(f"{path} has no sheet '{sheet}'. {suggestion(sheet, names)}")
            return rows(named[0])
        if len(names) == 1:
            return rows(names[0])
        starts = {name: rows(name, 30) for name in names}
        tables = [name for name, start in starts.items() if len(start) > 1 and len(start[0]) > 1]
        if expected:
            wanted = set(map(word, expected))
            fitting = [n for n in tables if any(wanted <= set(map(word, r)) for r in starts[n])]
            if len(fitting) > 1:
                raise InputError(
                    f"{path}: the sheets {examples(fitting)} all have the columns "
                    f"{examples(expected)}. Choose one with `sheet`."
                )
            tables = fitting or tables
        return rows((tables or names)[0])
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a readable workbook ({error}). If it is a zip archive, unpack it."
        ) from None


def _geo_samples(head: Head, path: Path) -> list[list[str]]:
    """A row per sample. Characteristics are read by key, as their order differs between samples."""
    lines = [line for line in head.preamble if line.lstrip('"').startswith("!Sample_")]
    fields = [
        (key.removeprefix("!Sample_"), cells) for key, *cells in split_rows(head, lines, path)
    ]
    samples = next((cells for key, cells in fields if key == "geo_accession"), None)
    if not samples:
        raise InputError(f"{path} has no !Sample_geo_accession line. Download it again.")
    columns: dict[str, dict[int, str]] = {"geo_accession": {}}
    spellings: dict[str, str] = {}
    for field, cells in fields:
        for number, cell in enumerate(cells):
            pairs = [(field, cell)]
            if field.startswith("characteristics") and cell:
                parts = [part.partition(":") for part in cell.split(";") if part.strip()]
                if not all(colon for _, colon, _ in parts):
                    parts = [cell.partition(":")]
                pairs = [(key, value) if colon else (field, key) for key, colon, value in parts]
                pairs = [_rejoined(key, value) for key, value in pairs]
            for key, value in pairs:
                column = columns.setdefault(spellings.setdefault(category(key), key), {})
                if value and column.setdefault(number, value) != value:
                    column[number] += f"; {value}"
    filled = {key: column for key, column in columns.items() if column}
    body = ([column.get(n, "") for column in filled.values()] for n in range(len(samples)))
    return [list(filled), *body]


def _rejoined(key: str, value: str) -> tuple[str, str]:
    """A colon inside brackets belongs to the key, as in `event (1: dead, 0: alive): 1`."""
    while key.count("(") > key.count(")") and ":" in value:
        more, _, value = value.partition(":")
        key = f"{key}:{more}"
    return key.strip(), value.strip()


def find_header(rows: Sequence[list[str]], name: object, expected: Collection[str] = ()) -> int:
    """Which row is the header, below any titles, comments and blank rows."""
    filled = [sum(map(bool, row)) for row in rows]
    plain = [n for n, row in enumerate(rows) if filled[n] and not row[0].startswith("#")]
    if not plain:
        raise InputError(f"{name} is empty.")
    if wanted := set(map(word, expected)):
        for n in (*plain, *range(len(rows))):
            if wanted <= set(map(word, rows[n])):
                return n
    usual = Counter(filled[n] for n in plain[len(plain) // 2 :]).most_common(1)[0][0]
    full = [n for n in plain if filled[n] >= min(usual - 1, 0.8 * usual)]
    while len(full) > 2 and filled[full[0]] < filled[full[1]] and not _is_data(rows[full[1]]):
        del full[0]
    first = full[0]
    if first and _is_data(rows[first]) and filled[first - 1] >= usual > 1:
        return first - 1  # a header that starts with #
    return first


def _is_data(row: list[str]) -> bool:
    return any(looks_numeric(cell) or cell.casefold() in MISSING_NUMBER for cell in row if cell)


def aligned_header(header: list[str], rows: Sequence[list[str]]) -> list[str]:
    """The header with a name for each field: R's `write.table` leaves out the first."""
    header = [header[0].lstrip("#").strip(), *header[1:]]
    longer = [row for row in rows if len(row) == len(header) + 1]
    if 2 * len(longer) > len(rows) and any(row[-1] for row in longer):
        return ["", *header]
    return header


def _tabulate(name: str, rows: list[list[str]], start: int, separator: str = "") -> Table:
    numbered = [
        (number, row)
        for number, row in enumerate(rows[start + 1 :], start + 2)
        if any(row) and row != rows[start] and not (row[0].startswith("#") and not any(row[1:]))
    ]
    if not numbered:
        raise InputError(f"{name} has no rows below its header.")
    header = aligned_header(rows[start], [row for _, row in numbered])
    width = len(header)
    for number, row in numbered:
        if any(row[width:]):
            raise InputError(
                f"{name}, row {number} ({row[0]:.40}) has {len(row)} fields, but the header has "
                f"{width}. If a cell holds the separator, put the cell in quotes."
            )
    cells = np.array([(row + [""] * width)[:width] for _, row in numbered], dtype=object)
    used = [n for n in range(width) if header[n] or cells[:, n].any()]
    frame = pd.DataFrame(cells[:, used], columns=[header[n] for n in used], dtype=object)
    return Table(name, frame, separator)
