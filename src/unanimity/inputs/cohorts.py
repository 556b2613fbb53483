"""One cohort of a study: its files, its patients, and its expression data on demand."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..affymetrix.formats import ArrayFile, CelHeader, array_digests, common_header, find_arrays
from ..cache import Cache
from ..errors import InputError, Problems, examples
from ..parallel import Workers
from ..study import CohortSpec
from .clinical import read_clinical, read_follow_up
from .expression import empty_samples, read_expression, select
from .patients import Patients, find_patients, id_position
from .tables import Table
from .text import file_format


@dataclass(frozen=True, eq=False)
class StoredMatrix:
    """An expression file, parsed once and kept in the cache with all its samples."""

    path: Path
    genes: Path | None
    counts: bool
    sheet: str | None
    #: The clinical table's IDs, which help to tell samples from genes.
    hint: Sequence[str]
    cache: Cache
    workers: Workers

    @property
    def files(self) -> list[Path]:
        return [self.path, self.genes] if self.genes else [self.path]

    def summary(self) -> dict[str, Any]:
        """All but the values: `samples`, `empty` samples, `rows` and `notes`."""
        return self._fetch("matrix-summaries", self._parse)

    def values(self) -> np.ndarray:
        """Rows × all samples, in an array that is the caller's own."""
        return self._fetch("matrices", lambda: self._read().values.to_numpy())

    @property
    def _parameters(self) -> list[Any]:
        # A file of one sample gives that sample its name.
        return [self.path.name, self.counts, self.sheet, list(self.hint)]

    def _fetch(self, kind: str, compute: Callable[[], Any]) -> Any:
        return self.cache.fetch(kind, self._parameters, compute, self.files)

    def _read(self) -> Any:
        return read_expression(
            self.path,
            genes=self.genes,
            counts=self.counts,
            samples=self.hint,
            sheet=self.sheet,
            workers=self.workers,
        )

    def _parse(self) -> dict[str, Any]:
        read: list[Any] = []

        def values() -> np.ndarray:
            read.append(self._read())
            return read[0].values.to_numpy()

        self._fetch("matrices", values)
        table = read[0] if read else self._read()
        return {
            "samples": list(table.values.columns),
            "empty": empty_samples(table.values),
            "rows": table.rows,
            "notes": table.notes,
        }


@dataclass(frozen=True, eq=False)
class Cohort:
    """A cohort's kept samples, and their arrays or matrices."""

    name: str
    #: In byte order.
    samples: pd.Index
    #: Changes with the expression data, the kept samples and the gene mapping, and nothing else.
    key: str
    arrays: tuple[ArrayFile, ...] = ()
    stored: Mapping[str | None, StoredMatrix] = field(default_factory=dict, repr=False)
    #: What the files call the samples, which differs where another cohort has the same IDs.
    own_ids: Sequence[str] = field(default=(), repr=False)

    @property
    def matrix_names(self) -> tuple[str | None, ...]:
        """The names in the cohort's `pipelines` table, or just None."""
        return tuple(self.stored)

    def matrix(self, name: str | None = None) -> pd.DataFrame:
        """Rows as in the file × kept samples: float64, or int32 for whole counts."""
        summary = self.stored[name].summary()
        columns = pd.Index(summary["samples"]).get_indexer(list(self.own_ids))
        values = self.stored[name].values()
        kept = select(values, np.arange(len(values)), columns.tolist())
        return pd.DataFrame(kept, summary["rows"].index, self.samples, copy=False)

    def rows(self, name: str | None = None) -> pd.DataFrame:
        """The `entrez` ID and `length` of each row of `matrix`, by position."""
        return self.stored[name].summary()["rows"]


@dataclass(frozen=True, eq=False)
class CohortFiles:
    """Where a cohort's data is, once any of it that GEO holds has been fetched."""

    spec: CohortSpec
    clinical: Path
    arrays: Sequence[ArrayFile]
    matrices: Mapping[str | None, Path]

    @property
    def paths(self) -> list[Path]:
        arrays = (array.path for array in self.arrays)
        named = [*arrays, *self.matrices.values(), self.spec.genes, self.clinical]
        return list(dict.fromkeys(filter(None, named)))

    def stored(
        self, hint: Sequence[str], cache: Cache, workers: Workers
    ) -> dict[str | None, StoredMatrix]:
        spec = self.spec
        options = (spec.genes, spec.kind == "counts", spec.expression_sheet, hint, cache, workers)
        return {name: StoredMatrix(path, *options) for name, path in self.matrices.items()}


def locate_cohort(spec: CohortSpec, cache: Cache) -> CohortFiles:
    """Find a cohort's files without reading them."""
    problems = Problems()
    matrices: dict[str | None, Path] = {**(spec.pipelines or {})}
    if single := spec.counts or spec.matrix:
        matrices[None] = single
    clinical = spec.clinical or spec.matrix
    for path in filter(None, [*matrices.values(), spec.genes, clinical]):
        with problems.collecting():
            file_format(path)
    arrays = []
    if spec.arrays:
        with problems.collecting():
            arrays = find_arrays(spec.arrays)
    problems.raise_any()
    assert clinical
    return CohortFiles(spec, clinical, arrays, matrices)


@dataclass(frozen=True, eq=False)
class CohortData:
    """All that reading one cohort finds out, before it joins a platform."""

    files: CohortFiles
    patients: Patients
    #: `years` and `event` for each patient, NaN where missing.
    follow_up: pd.DataFrame
    hint: list[str]
    gene_notes: pd.DataFrame
    header: CelHeader | None
    #: Identifies the kept samples' expression data and gene mapping.
    content: str

    @property
    def spec(self) -> CohortSpec:
        return self.files.spec


def read_cohort(files: CohortFiles, cache: Cache, workers: Workers, *, repeats: bool) -> CohortData:
    """Read the clinical table and the expression data, and join them."""
    spec, problems = files.spec, Problems()
    hint: list[str] = []
    with problems.collecting():
        table = read_clinical(
            files.clinical,
            spec.time,
            spec.event,
            sheet=spec.sheet,
            others=[spec.id, *spec.where, *spec.columns.values()],
        )
        hint = _some_ids(table, spec)
    summaries = {}
    for name, stored in files.stored(hint, cache, workers).items():
        with problems.collecting():
            summaries[name] = stored.summary()
    problems.raise_any()
    present = {sample for summary in summaries.values() for sample in summary["samples"]}
    samples = sorted(present | {array.sample for array in files.arrays})
    patients = find_patients(
        table,
        id_position(table, spec.id, samples),
        samples,
        where=spec.where,
        exclude=spec.exclude,
        repeats=repeats,
    )
    for name, summary in summaries.items():
        with problems.collecting():
            _check_complete(files.matrices[name], summary, set(patients.samples))
    with problems.collecting():
        follow_up = read_follow_up(
            table, patients, spec.time, spec.time_unit, spec.event, spec.event_value
        )
    header = None
    kept = set(patients.samples)
    if arrays := [array for array in files.arrays if array.sample in kept]:
        with problems.collecting():
            header = common_header(arrays)
    problems.raise_any()
    notes = [summary["notes"] for summary in summaries.values() if len(summary["notes"])]
    gene_notes = pd.concat(notes or [pd.DataFrame(columns=["name", "reason"])]).drop_duplicates()
    sources = [*files.matrices.values(), *filter(None, [spec.genes])]
    settings = [spec.kind, spec.expression_sheet, list(files.matrices), patients.samples]
    content = cache.key([settings, array_digests(arrays, cache)], sources)
    return CohortData(files, patients, follow_up, hint, gene_notes, header, content)


def _some_ids(table: Table, spec: CohortSpec) -> list[str]:
    return sorted(set(table.at(id_position(table, spec.id))))


def _check_complete(path: Path, summary: Mapping[str, Any], kept: set[str]) -> None:
    if absent := sorted(kept.difference(summary["samples"])):
        raise InputError(
            f"{path} lacks {examples(absent)}, which the cohort's other matrices have. Every "
            "pipeline must cover the same samples: add them, or list them under `exclude`."
        )
    if empty := sorted(kept.intersection(summary["empty"])):
        raise InputError(
            f"{path} has only zeros or missing values for {examples(empty)}. "
            "List such samples under `exclude`."
        )
