"""The definitions and gene maps of the chip that a platform's arrays were made on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

import pandas as pd

from ..affymetrix.formats import CelHeader, ChipDefinition, chip_key, read_definition
from ..cache import Cache
from ..errors import InputError, examples
from ..study import ChipFiles, Study
from .annotation import probe_set_genes

Value = TypeVar("Value")


class ByAnnotation(Mapping[str, Value], Generic[Value]):
    """A value for each annotation of a chip, read when it is first asked for."""

    def __init__(self, files: Mapping[str, ChipFiles], read: Callable[[ChipFiles], Value]) -> None:
        self._files, self._read = files, read
        self._values: dict[str, Value] = {}

    def __getitem__(self, annotation: str) -> Value:
        if annotation not in self._values:
            self._values[annotation] = self._read(self._files[annotation])
        return self._values[annotation]

    def __contains__(self, annotation: object) -> bool:
        return annotation in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def chip_name(study: Study, header: CelHeader, platform: str | None, cohort: str) -> str:
    """The arrays' chip. If they name none, the `platform` key or the only `[chip]` table does."""
    if name := header.chip or platform or (len(study.chip) == 1 and next(iter(study.chip))):
        return name
    raise InputError(
        f"{study.path}: the arrays of cohort '{cohort}' do not name their chip. "
        'Name it in the cohort, as in platform = "HG-U133A".'
    )


def annotation_files(study: Study, chip: str, cache: Cache) -> dict[str, ChipFiles]:
    """The files of each annotation of a chip, `default` first."""
    for name, annotations in study.chip.items():
        if chip_key(name) == chip_key(chip):
            return {
                key: annotations[key] for key in ("default", "alternative") if key in annotations
            }
    others = f" It has tables for {examples(study.chip)}." if study.chip else ""
    raise InputError(
        f"{study.path}: the arrays are of the chip {chip}, so the study needs a table "
        f'[chip."{chip}".default] with the chip\'s `cdf`, `probes` and `genes` files.{others}'
    )


def definition(files: ChipFiles, header: CelHeader, cache: Cache) -> ChipDefinition:
    return read_definition(files.cdf, files.probes, header=header, cache=cache)


def genes(files: ChipFiles, header: CelHeader, cache: Cache) -> pd.Series:
    """Probe set to Entrez ID."""

    def read() -> pd.Series:
        sets = definition(files, header, cache).probe_sets
        return probe_set_genes(sets, files.genes, str(files.cdf))

    sources = [files.cdf, *filter(None, [files.genes])]
    return cache.fetch("probe-set-genes", None, read, sources)
