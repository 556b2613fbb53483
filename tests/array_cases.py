"""Real and simulated arrays for the tests of the preprocessing algorithms."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from support import shared

from unanimity.affymetrix.formats import (
    Cel,
    CelHeader,
    ChipDefinition,
    common_header,
    find_arrays,
    read_cel,
    read_definition,
)
from unanimity.simulate.array_files import write_cel
from unanimity.simulate.hybridisation import Hybridiser, Probes, draw_sequences, pair_cells

#: Each reference batch's folder of arrays, and the stem of its chip files.
BATCHES = {
    "hgu133a_entrez": ("hgu133a", "hgu133ahsentrezg"),
    "hgu95av2_default": ("hgu95av2_text", "hgu95av2"),
    "hgu95av2_entrez": ("hgu95av2_text", "hgu95av2hsentrezg"),
}


@dataclass(frozen=True)
class RealBatch:
    name: str
    arrays: list
    definition: ChipDefinition

    @functools.cached_property
    def intensities(self):
        return [read_cel(array).intensity for array in self.arrays]

    def plan(self, method):
        surveys = np.array([method.survey(intensity) for intensity in self.intensities])
        return method.plan(surveys, [intensity.copy for intensity in self.intensities])

    def step(self, name):
        return reference(f"steps/{name}_{self.name}")

    def probes(self, step, quantity):
        """Arrays × the first pairs."""
        return self.step(f"probes_{step}").filter(regex=rf"^{quantity}\.").to_numpy().T


@functools.cache
def real_batch(name):
    folder, stem = BATCHES[name]
    arrays = find_arrays(shared(f"data/arrays/{folder}"))
    files = (shared(f"data/chips/{stem}{kind}.rda") for kind in ("cdf", "probe"))
    return RealBatch(name, arrays, read_definition(*files, header=common_header(arrays)))


def reference(name):
    return pd.read_csv(shared(f"reference/bioconductor/{name}.tsv.gz"), sep="\t")


def agree(ours, theirs, atol=0):
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=atol, equal_nan=False)


class SimulatedChip:
    """About 5,000 pairs, in probe sets of 1 to 20."""

    def __init__(self, side=102):
        self.side, rng = side, np.random.default_rng(0)
        pm = rng.permutation(pair_cells(side)).astype(np.int32)
        ends = np.cumsum([1, 2, 3, *rng.integers(8, 21, len(pm))])
        offsets = np.array([0, *ends[ends <= len(pm)]])
        pm = pm[: offsets[-1]]
        names = [f"set{number:04}" for number in range(len(offsets) - 1)]
        sequences = draw_sequences(len(pm), rng)
        target = np.repeat(np.arange(len(names)), np.diff(offsets))
        self.definition = ChipDefinition(
            "Simulated", side, side, names, offsets, pm, pm + side, sequences, "simulated"
        )
        self.hybridiser = Hybridiser(Probes("Simulated", side, pm, sequences, target), rng)
        self.levels = rng.normal(1, 1.5, (len(names), 1))

    def scan(self, count, seed=0):
        """The true log2 expression, and the arrays' intensities."""
        rng = np.random.default_rng(seed)
        truth = self.levels + rng.normal(0, 0.7, (len(self.levels), count))
        return truth, [cells.astype(np.float64) for cells in self.hybridiser.scan(truth, rng)]

    def cel(self, intensity):
        return Cel(CelHeader("Simulated", self.side, self.side), intensity)

    def write(self, folder, intensities, name="s{:02}"):
        folder.mkdir(parents=True, exist_ok=True)
        for number, intensity in enumerate(intensities):
            write_cel(folder / f"{name.format(number)}.CEL.gz", "Simulated", self.side, intensity)
        return find_arrays(folder)

    def cohorts(self, folder):
        """Two cohorts whose samples alternate in byte order."""
        return {
            name: self.write(folder / name, self.scan(count, seed=count)[1], "s{:02}" + name)
            for name, count in (("b", 14), ("a", 9))
        }


CHIP = SimulatedChip()
