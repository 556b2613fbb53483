"""Large tables of numbers with their labels, before it is known which way round they are."""

from __future__ import annotations

import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ..errors import InputError
from ..parallel import Workers
from .annotation import ENSEMBL_COLUMN, ENTREZ_COLUMN, LENGTH_COLUMN, SYMBOL_COLUMN
from .cells import (
    MISSING_NUMBER,
    NotANumberError,
    cell_text,
    decimal_mark,
    looks_numeric,
    to_numbers,
    word,
)
from .genes import resolve_genes
from .tables import (
    Source,
    Table,
    aligned_header,
    find_header,
    has_labels,
    is_anndata,
    is_path,
    read_parquet,
    read_rows,
    split_rows,
)
from .text import Head, file_format, lines_of, open_text, read_head

MAX_MATRIX_CELLS = 2_000_000_000
MAX_AXIS = 2_000_000
_BLOCK_CHARACTERS = 2**21
_GEO_END = "!series_matrix_table_end"
_NULLS = sorted({form(cell) for cell in MISSING_NUMBER for form in (str, str.upper, str.title)})
_ANNOTATION = re.compile(
    "|".join(kind.pattern for kind in (ENTREZ_COLUMN, ENSEMBL_COLUMN, SYMBOL_COLUMN, LENGTH_COLUMN))
    + "|geneid|chr|chrom|chromosome|seqnames|start|end|width|strand|description|idref|probe(set)?id"
    + "|(sample|patient)(id)?"
)

Block = tuple[np.ndarray, np.ndarray]


@dataclass(eq=False)
class Grid:
    #: The columns that hold text: row names first, then any annotation.
    labels: Table
    #: The names of the columns of `values`.
    columns: list[str]
    #: Owned by the grid, so that it can be rearranged in place.
    values: np.ndarray
    #: The GEO platform, if the file is a series matrix.
    geo_platform: str = ""


def read_grid(source: Source, *, whole: bool, sheet: str | None, workers: Workers) -> Grid:
    """With `whole`, values are 32-bit integers if that is exact. Otherwise they are float64."""
    if is_anndata(source):
        return _from_anndata(source, whole)
    if isinstance(source, pd.Series):
        source = source.to_frame("sample" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "The expression table", whole)
    if not is_path(source):
        raise InputError(f"Expression must be a path, DataFrame or AnnData, not {type(source)}.")
    path = Path(source)
    form = file_format(path)
    if form == "workbook" or sheet is not None:
        rows, _ = read_rows(path, sheet=sheet)
        layout, start = _find_layout(rows[:200], path, "")
        return layout.assemble([layout.from_cells(rows[start:], start)], whole)
    if form == "parquet":
        return _from_frame(read_parquet(path, MAX_MATRIX_CELLS), str(path), whole)
    with open_text(path) as stream:
        return _from_text(stream, path, whole, workers)


@dataclass(frozen=True)
class _Layout:
    name: str
    header: list[str]
    #: The positions of the label columns and of the columns of numbers.
    labels: list[int]
    numbers: list[int]
    separator: str = ""

    def from_cells(self, rows: Sequence[list[str]], before: int) -> Block:
        """Reads every way of writing a number, and says exactly what is wrong."""
        width, kept = len(self.header), []
        for number, row in enumerate(rows, before + 1):
            if not any(row) or (row[0].startswith("#") and not any(row[1:])):
                continue
            if [cell for cell in row if cell] == [cell for cell in self.header if cell]:
                continue
            if len(row) <= self.numbers[-1] or any(row[width:]):
                raise InputError(
                    f"{self.name}, row {number} ({row[0]:.40}) has {len(row)} fields, but the "
                    f"header has {width}. The file may be cut short or damaged."
                )
            kept.append((row + [""] * (width - len(row)))[:width])
        cells = np.array(kept, dtype=object).reshape(-1, width)
        try:
            values = to_numbers(cells[:, self.numbers].ravel(), self.separator)
        except NotANumberError as error:
            row, column = divmod(error.position, len(self.numbers))
            place = f"row {cells[row, self.labels[0]]}, column {self.header[self.numbers[column]]}"
            raise InputError(f"{self.name}, {place}: {error}.") from None
        return cells[:, self.labels], values.reshape(-1, len(self.numbers))

    def assemble(self, blocks: Iterable[Block], whole: bool) -> Grid:
        """Stack blocks in an array that grows in place, so that there is never a second copy."""
        values = np.empty((0, len(self.numbers)), dtype=np.int32 if whole else np.float64)
        labels = [np.empty((0, len(self.labels)), dtype=object)]
        for names, block in blocks:
            if (unnamed := (names == "").all(axis=1)).any():
                kept = ~(unnamed & np.isnan(block).all(axis=1))
                names, block = names[kept], block[kept]
            start = len(values)
            _check_size(self.name, start + len(block), block.shape[1])
            if values.dtype == np.int32 and not _fits_int32(block):
                values = values.astype(np.float64)
            values.resize((start + len(block), block.shape[1]), refcheck=False)
            values[start:] = block
            labels.append(names)
        if not len(values):
            raise InputError(f"{self.name} has no rows below its header.")
        titles = [self.header[n] for n in self.labels]
        table = pd.DataFrame(np.concatenate(labels), columns=titles, dtype=object)
        columns = [self.header[n] for n in self.numbers]
        return Grid(Table(self.name, table, self.separator), columns, values)


def _fits_int32(block: np.ndarray) -> bool:
    with np.errstate(invalid="ignore"):
        return bool((block.astype(np.int32) == block).all())


def _check_size(name: object, rows: int, columns: int) -> None:
    if rows * columns > MAX_MATRIX_CELLS or max(rows, columns) > MAX_AXIS:
        raise InputError(
            f"{name} is over the limit of {MAX_MATRIX_CELLS:,} values, or {MAX_AXIS:,} rows or "
            "columns, for an expression table."
        )


def _is_text(cells: Iterable[str]) -> bool:
    balance = 0
    for cell in cells:
        if cell.casefold() not in MISSING_NUMBER:
            balance += -1 if looks_numeric(cell) else 1
            if balance < -1:
                break
    return balance > 0


def _classify(name: str, header: list[str], rows: Sequence[list[str]], separator: str) -> _Layout:
    """Tell the columns of names and annotation from the columns of values."""
    labels: list[int] = []
    numbers = []
    _check_size(name, 1, len(header))
    for n, title in enumerate(header):
        cells = (row[n] for row in rows if n < len(row))
        if not title and not any(row[n] for row in rows if n < len(row)):
            continue
        last = n == len(header) - 1 and not numbers
        if not labels or (_ANNOTATION.fullmatch(word(title)) and not last) or _is_text(cells):
            labels.append(n)
        else:
            numbers.append(n)
    if not numbers:
        raise InputError(
            f"{name} has no columns of numbers. An expression table has genes down one side and "
            "samples along the other."
        )
    return _Layout(name, header, labels, numbers, separator)


def _find_layout(rows: list[list[str]], path: Path, separator: str) -> tuple[_Layout, int]:
    """The layout, and the first row of values."""
    if len(rows) > 2 and rows[0][:1] in (["#1.2"], ["#1.3"]):
        # GCT 1.3 counts, in its second line, the rows of sample annotation below the header.
        sizes = [int(size) if size.isdecimal() else 0 for size in [*rows[1], "", "", "", ""]]
        top, start = 2, 3 + sizes[3]
    else:
        top = find_header(rows, path)
        start = top + 1
    header = rows[top]
    if len(header) > 1 and all(map(looks_numeric, header[1:])) and _is_gene(header[0]):
        if len(header) > 2:
            raise InputError(f"{path} has no header. Add a first row with the samples' IDs.")
        header, start = ["gene", path.name.partition(".")[0]], top  # one sample, as from HTSeq
    # TCGA's own matrices name each column's quantity in a second header row.
    if rows[start:] and word("".join(rows[start][:1])) in ("geneid", "compositeelementref"):
        start += 1
    body = [row for row in rows[start:] if any(row) and not row[0].startswith(("#", "!"))]
    if not body:
        raise InputError(f"{path} has no rows of values below its header.")
    return _classify(str(path), aligned_header(header, body), body, separator), start


def _is_gene(name: str) -> bool:
    return not _ANNOTATION.fullmatch(word(name)) and resolve_genes([name])["how"].iloc[0] in (
        "symbol",
        "Ensembl ID",
        "Entrez ID",
    )


def _from_text(stream: IO[str], path: Path, whole: bool, workers: Workers) -> Grid:
    head = read_head(stream, path)
    if head.geo and "series_matrix" not in head.preamble[-1]:
        raise InputError(f"{path} describes a GEO platform and has no values. Give it as `genes`.")
    if head.geo and len(head.lines) < 4 and _GEO_END in "".join(head.lines[:2]):
        raise InputError(
            f"{path} describes the samples but has no values, as is usual for RNA-seq. Give it as "
            "`clinical`, and the series' supplementary table as `counts` or `matrix`."
        )
    rows = [split_rows(head, [line], path, n)[0] for n, line in enumerate(head.lines)]
    layout, start = _find_layout(rows, path, head.separator)
    shown = [row[n] for row in rows[start:] for n in layout.numbers[:200] if n < len(row)]
    try:
        doubt = head.separator == ";" or "," in "".join(shown)
        mark = decimal_mark(shown, head.separator) if doubt else "."
    except NotANumberError as error:
        raise InputError(f"{path}: {error}.") from None
    parser = _Parser(head, layout, mark)
    texts = _blocks(stream, head, start, path, len(layout.header))
    grid = layout.assemble(_parsed(parser, texts, len(head.preamble) + start, workers), whole)
    if rows[0][:1] in (["#1.2"], ["#1.3"]) and rows[1][:1] > [""]:
        promised = rows[1][0]
        if promised.isdecimal() and len(grid.values) < int(promised):
            raise InputError(
                f"{path} has {len(grid.values)} of its {promised} rows: it is cut off."
            )
    platform = re.search(r"!Sample_platform_id\W+(GPL\d+)", "".join(head.preamble))
    grid.geo_platform = platform[1] if platform else ""
    return grid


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
    for text, block in workers.local().map(parser, _Lazy(texts)):
        if block is None:
            rows = split_rows(parser.head, io.StringIO(text), parser.layout.name, before)
            block = parser.layout.from_cells(rows, before)
        before += len(block[0])
        yield block


class _Lazy(list):  # type: ignore[type-arg]
    def __init__(self, items: Iterator[str]) -> None:
        self.items = items

    def __iter__(self) -> Iterator[str]:
        return self.items


class _Parser:
    """Reads plainly written numbers with Arrow. Gives None for anything else."""

    def __init__(self, head: Head, layout: _Layout, mark: str) -> None:
        self.head, self.layout = head, layout
        self.names = [str(n) for n in range(len(layout.header))]
        types = {str(n): pa.string() for n in layout.labels}
        types |= {str(n): pa.float64() for n in layout.numbers}
        self.convert = pyarrow.csv.ConvertOptions(
            column_types=types, null_values=_NULLS, decimal_point=mark, check_utf8=False
        )

    def __call__(self, text: str) -> tuple[str, Block | None]:
        data = text.encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=self.names
                ),
                pyarrow.csv.ParseOptions(delimiter=self.head.separator),
                self.convert,
            )
        except pa.ArrowInvalid:
            return text, None
        if not table.num_rows:
            return text, None
        (batch,) = table.combine_chunks().to_batches()
        values = batch.select(self.layout.numbers).to_tensor(null_to_nan=True, row_major=False)
        names = [list(map(cell_text, batch.column(n).to_pylist())) for n in self.layout.labels]
        if any("\n" in name for name in itertools.chain(*names)):
            return text, None
        return "", (np.array(names, dtype=object).T, values.to_numpy())


def _from_frame(frame: pd.DataFrame, name: str, whole: bool) -> Grid:
    if frame.empty:
        raise InputError(f"{name} is empty.")
    _check_size(name, *frame.shape)
    titles = ["" if str(c).startswith("Unnamed: ") else cell_text(c) for c in frame.columns]
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    indexed = has_labels(frame.index)
    labels = [
        n
        for n, title in enumerate(titles)
        if (_ANNOTATION.fullmatch(word(title)) and len(titles) > 1)
        or (n == 0 and not title)
        or (not numeric[n] and _is_text(map(cell_text, frame.iloc[:60, n])))
    ]
    numbers = sorted(set(range(len(titles))) - set(labels))
    if not numbers:
        raise InputError(f"{name} has no columns of numbers.")
    text = [(titles[n], frame.iloc[:, n]) for n in labels]
    if indexed or not labels:
        levels = enumerate(frame.index.names)
        text = [(cell_text(title), frame.index.get_level_values(n)) for n, title in levels] + text
    names = np.array([[cell_text(cell) for cell in cells] for _, cells in text], dtype=object).T
    header = [title for title, _ in text] + [titles[n] for n in numbers]
    layout = _Layout(name, header, list(range(len(text))), list(range(len(text), len(header))))

    def blocks() -> Iterator[Block]:
        step = max(1, 2**22 // len(numbers))
        for start in range(0, len(frame), step):
            part, own = frame.iloc[start : start + step, numbers], names[start : start + step]
            if all(numeric[n] for n in numbers):
                yield own, part.to_numpy(dtype=np.float64, na_value=np.nan)
            else:
                cells = np.hstack([own, part.to_numpy(dtype=object)])
                yield layout.from_cells([list(map(cell_text, row)) for row in cells], start)

    return layout.assemble(blocks(), whole)


def _from_anndata(data: Source, whole: bool) -> Grid:
    """Genes in rows, with `var` as their annotation."""
    name = "The AnnData"
    if data.X is None:
        raise InputError(f"{name} has no X.")
    _check_size(name, len(data.var), len(data.obs))
    annotation = data.var[[c for c in data.var.columns if _ANNOTATION.fullmatch(word(c))]]
    columns = [data.var.index, *(column for _, column in annotation.items())]
    names = np.array([[cell_text(cell) for cell in cells] for cells in columns], dtype=object).T
    header = ["", *map(cell_text, annotation.columns), *map(cell_text, data.obs.index)]
    count = len(columns)
    layout = _Layout(name, header, list(range(count)), list(range(count, len(header))))
    values = data.X.toarray() if hasattr(data.X, "toarray") else np.asarray(data.X)
    return layout.assemble([(names, values.T)], whole)
