"""Timing tools that the benchmarks share.

A benchmark is a module with `def measure(work: Path) -> Iterator[Figure]`, where `work` is an
empty folder.
"""

import os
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
        together = [0]
        threading.Thread(target=_watch_memory, args=(process, together), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        return Finished(seconds, max(usage.ru_maxrss / 1024, max(together) / 2**20), output.read())


def _watch_memory(process: subprocess.Popen, readings: list[int]) -> None:
    while process.returncode is None:
        with suppress(psutil.Error):
            top = psutil.Process(process.pid)
            readings.append(sum(one.memory_info().rss for one in [top, *top.children(True)]))
        time.sleep(0.5)


def rscript(code: str, *arguments: object) -> Finished:
    """Time R on `code`, which finds `arguments` in `commandArgs(TRUE)`."""
    with tempfile.NamedTemporaryFile("w", suffix=".R") as script:
        script.write(code)
        script.flush()
        return command("Rscript", script.name, *arguments)
