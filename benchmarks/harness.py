"""Timing tools that the benchmarks share.

A benchmark is a module with `def measure(work: Path) -> Iterator[Figure]`, where `work` is an
empty folder.
"""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SHARED = Path(__file__).parents[2] / "shared"
UNANIMITY = str(Path(sys.executable).with_name("unanimity"))


@dataclass(frozen=True)
class Figure:
    """One measurement, beside its peer's from the same run where there is one."""

    what: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: str = ""
    peak_mib: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Finished:
    seconds: float
    #: The most resident memory that the process and its children held together.
    peak_mib: float
    output: str


def best_of(call: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of several calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*words: object, cache: Path | None = None, **variables: str) -> Finished:
    """Time a whole process, start-up included, with `cache` as unanimity's cache."""
    environment = os.environ | variables | ({"UNANIMITY_CACHE": str(cache)} if cache else {})
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in words], stdout=output, env=environment)
        readings = [0]
        threading.Thread(target=_watch_memory, args=(process, readings), daemon=True).start()
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, process.args)
        seconds = time.perf_counter() - start
        output.seek(0)
        return Finished(seconds, max(readings) / 2**20, output.read())


def _watch_memory(process: subprocess.Popen, readings: list[int]) -> None:
    """The process's own high-water mark, and now and then its total with its children's.

    `ru_maxrss` will not do: a child inherits its parent's.
    """
    status = Path(f"/proc/{process.pid}/status")
    while process.returncode is None:
        with suppress(psutil.Error, OSError):
            readings += [
                1024 * int(kib) for kib in re.findall(r"VmHWM:\s*(\d+)", status.read_text())
            ]
            if len(readings) % 5 == 0:
                top = psutil.Process(process.pid)
                readings.append(sum(one.memory_info().rss for one in [top, *top.children(True)]))
        time.sleep(0.1)


def rscript(code: str, *arguments: object) -> Finished:
    """Time R on `code`, which finds `arguments` in `commandArgs(TRUE)`."""
    with tempfile.NamedTemporaryFile("w", suffix=".R") as script:
        script.write(code)
        script.flush()
        return command("Rscript", script.name, *arguments)
