"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import UnanimityError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_write(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` only once the block has ended without an error.

    `durable` also waits for the disk, which a file that carries its own checksum can skip.
    """
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise UnanimityError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if partial.is_file():
            partial.unlink()
