"""Finding and copying the notebooks."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from ..errors import InputError, examples

#: The report's sections, in reading order.
SECTIONS = (
    "summary",
    "cohorts",
    "ensemble",
    "controls",
    "clinical",
    "genes",
    "pipelines",
    "subsets",
    "signatures",
    "methods",
)


def shipped() -> Path:
    """The notebooks inside the installed package, or those of the checkout."""
    package = Path(__file__).parents[1]
    inside = package / "notebooks"
    return inside if inside.is_dir() else package.parents[1] / "notebooks"


def copy_notebooks(folder: Path) -> list[Path]:
    """Give the user editable copies. A notebook that is already there is left as it is."""
    folder.mkdir(parents=True, exist_ok=True)
    new = [path for path in sorted(shipped().glob("*.ipynb")) if not (folder / path.name).exists()]
    return [Path(shutil.copyfile(path, folder / path.name)) for path in new]


def report_notebooks(own: Path | None = None) -> list[Path]:
    """The notebooks to run: the user's copy where there is one, and any that the user added."""
    if own is not None and not any(own.glob("*.ipynb")):
        raise InputError(f"{own} holds no notebooks. `unanimity notebooks {own}` puts them there.")
    known = {path.stem: path for path in shipped().glob("*.ipynb")}
    found = {path.stem: path for path in sorted(own.glob("*.ipynb"))} if own else {}
    *body, last = ((known | found)[name] for name in SECTIONS)
    return [*body, *(path for name, path in found.items() if name not in known), last]


def check_parameters(notebook: Path, parameters: dict[str, Any]) -> None:
    """papermill ignores a parameter that a notebook lacks, which would analyse the wrong study."""
    import papermill

    try:
        declared = papermill.inspect_notebook(str(notebook))
    except ValueError as error:
        raise InputError(f"{notebook} is not a notebook: {error}") from None
    if missing := [name for name in parameters if name not in declared]:
        raise InputError(f"{notebook}: its cell tagged `parameters` must set {examples(missing)}.")
