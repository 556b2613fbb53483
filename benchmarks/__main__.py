"""Run the benchmarks and print their figures as Markdown: `python -m benchmarks [NAME...]`."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from .harness import Figure

NAMES = sorted(
    path.stem
    for path in Path(__file__).parent.glob("*.py")
    if "\ndef measure(" in path.read_text(encoding="utf-8")
)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.1 * size:
            return f"{seconds / size:,.{0 if seconds >= 100 * size else 2}f} {unit}"
    return f"{seconds * 1e6:.2f} µs"


def row(figure: Figure) -> str:
    peer = figure.peer_seconds
    cells = [
        figure.what + (f" ({figure.note})" if figure.note else ""),
        duration(figure.seconds),
        f"{figure.peak_mib:,.0f} MiB" if figure.peak_mib else "",
        f"{figure.peer}: {duration(peer)}" if peer else "",
        f"{peer / figure.seconds:,.1f}×" if peer else "",
        figure.target,
    ]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(NAMES)}")
    for name in parser.parse_args().names or NAMES:
        module = importlib.import_module(f"benchmarks.{name}")
        print(f"\n## `{name}`\n\n{module.__doc__.strip()}\n")
        print("| What | Time | Peak memory | Peer | Ratio | Target |\n|---|---|---|---|---|---|")
        with tempfile.TemporaryDirectory() as work:
            os.environ["UNANIMITY_CACHE"] = str(Path(work, "default-cache"))
            for figure in module.measure(Path(work)):
                print(row(figure), flush=True)


main()
