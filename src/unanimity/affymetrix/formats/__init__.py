"""Readers for Affymetrix's files: scanned arrays (CEL), chip definitions and probe sequences."""

from .arrays import ArrayFile, array_digests, find_arrays
from .cel import Cel, CelHeader, read_cel, read_header
from .chips import chip_key
from .definition import ChipDefinition, read_definition
from .scan import common_header, fingerprint, scan_arrays

__all__ = [
    "ArrayFile",
    "Cel",
    "CelHeader",
    "ChipDefinition",
    "array_digests",
    "chip_key",
    "common_header",
    "find_arrays",
    "fingerprint",
    "read_cel",
    "read_definition",
    "read_header",
    "scan_arrays",
]
