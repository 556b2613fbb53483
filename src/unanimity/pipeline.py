"""A preprocessing pipeline as a value."""

from __future__ import annotations

from dataclasses import dataclass

FACTORS = ("algorithm", "annotation", "handling")


@dataclass(frozen=True)
class Pipeline:
    """Algorithm × annotation × handling. A factor that the data does not offer is None."""

    algorithm: str
    annotation: str | None = None
    handling: str | None = None

    @property
    def levels(self) -> dict[str, str]:
        """The level of each factor that this pipeline has."""
        return {factor: level for factor in FACTORS if (level := getattr(self, factor))}

    @property
    def name(self) -> str:
        return "/".join(self.levels.values())

    @property
    def separate(self) -> bool:
        """Whether each cohort is preprocessed, and split at its medians, alone."""
        return self.handling == "separate"
