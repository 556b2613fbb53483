"""A file's bytes: decompressed within a limit, and read without running past their end."""

from __future__ import annotations

import bz2
import io
import lzma
import struct
from typing import Any

import numpy as np
from isal import igzip, isal_zlib

#: The longest side of a chip, in cells. HG-U133 Plus 2.0, the largest 3′ chip, has 1,164.
MAX_SIDE = 3000

#: What reading a damaged compressed stream can raise.
STREAM_ERRORS: Any = (OSError, EOFError, isal_zlib.error, lzma.LZMAError)

_GZIP = b"\x1f\x8b"
_OPENERS: dict[bytes, Any] = {_GZIP: igzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


class FormatError(Exception):
    """What is wrong with some bytes. The caller knows the file's name and the remedy."""


def first_bytes(stored: bytes, count: int) -> bytes:
    """Up to `count` bytes of the content, decompressed if it is gzip, bzip2 or xz."""
    for magic, opener in _OPENERS.items():
        if stored.startswith(magic):
            try:
                with opener(io.BytesIO(stored)) as stream:
                    return stream.read(count)
            except EOFError:
                raise FormatError("the compressed data is cut short") from None
            except STREAM_ERRORS as error:
                raise FormatError(f"the compressed data is damaged ({error})") from None
    return stored[:count]


def decompress(stored: bytes, limit: int) -> bytes:
    """The whole content, which may be at most `limit` bytes."""
    # gzip ends with its content's size. A buffer of just that size is reused from file to file,
    # whereas the system must supply fresh pages for one as large as the limit.
    likely = int.from_bytes(stored[-4:], "little") if stored.startswith(_GZIP) else limit
    content = first_bytes(stored, min(likely, limit) + 1)
    if likely < len(content) <= limit:  # several gzip members, as bgzip writes
        content = first_bytes(stored, limit + 1)
    check_size(len(content), limit)
    return content


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise FormatError(f"it holds more than the limit of {limit // 2**20:,} MiB")


def check_sides(rows: int, columns: int) -> None:
    if not (0 < rows <= MAX_SIDE and 0 < columns <= MAX_SIDE):
        raise FormatError(
            f"it claims {rows:,} × {columns:,} cells, but a side must be from 1 to {MAX_SIDE:,}"
        )


class Cursor:
    """Reads binary fields in turn. Every length is checked against the bytes that are there."""

    def __init__(self, content: bytes, byte_order: str) -> None:
        self.content = content
        self.byte_order = byte_order
        self.position = 0

    def skip(self, size: int) -> int:
        """Move past `size` bytes, and return where they start."""
        start = self.position
        if start < 0 or not 0 <= size <= len(self.content) - start:
            raise FormatError(
                f"it is cut short or damaged: {size:,} bytes are due at byte {start:,} "
                f"of {len(self.content):,}"
            )
        self.position += size
        return start

    def fields(self, layout: str) -> tuple[Any, ...]:
        layout = self.byte_order + layout
        return struct.unpack_from(layout, self.content, self.skip(struct.calcsize(layout)))

    def integer(self) -> int:
        return self.fields("i")[0]

    def take(self, size: int) -> bytes:
        return self.content[self.skip(size) : self.position]

    def string(self) -> bytes:
        """Bytes that follow their own count."""
        return self.take(self.integer())

    def array(self, dtype: np.dtype, count: int) -> np.ndarray:
        return np.frombuffer(self.content, dtype, count, self.skip(count * dtype.itemsize))
