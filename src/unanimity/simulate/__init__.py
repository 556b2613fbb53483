"""Seeded, simulated studies. Their gene names are real; every value and outcome is made up."""

from .counts import write_counts_study
from .demo import write_demo_study

__all__ = ["write_counts_study", "write_demo_study"]
