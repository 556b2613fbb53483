import ast
import subprocess

import nbformat
import pytest
from running import BIN, environment, table, unanimity
from support import ROOT

from unanimity.report.notebooks import SECTIONS

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@each_notebook
def test_notebooks_are_stored_clean_with_parameters_and_define_nothing(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert cells[0].metadata.tags == ["parameters"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    nodes = ast.walk(ast.parse("\n".join(cell.source for cell in cells)))
    assert not any(isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda) for node in nodes)


@each_notebook
def test_each_runs_alone_under_plain_papermill_with_its_defaults(path, tmp_path):
    command = [BIN / "papermill", path, "done.ipynb"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    cells = nbformat.read(tmp_path / "done.ipynb", 4).cells
    assert any("data" in output for cell in cells for output in cell.get("outputs", ()))
    if path.stem in SECTIONS:
        assert any((tmp_path / "reports" / "study-notebooks" / "tables").iterdir())


def test_a_run_can_use_edited_and_added_notebooks_and_survives_a_broken_one(counts_study, tmp_path):
    own, out = tmp_path / "own", tmp_path / "out"
    unanimity("notebooks", own)
    assert len(list(own.iterdir())) == len(NOTEBOOKS)
    added = nbformat.read(own / "methods.ipynb", 4)
    added.cells[0].source = "# My own section"
    added.cells[3:] = [nbformat.v4.new_code_cell("print('leak' in globals(), 6 * 7); leak = 1")]
    nbformat.write(added, own / "mine.ipynb")
    nbformat.write(added, own / "pipelines.ipynb")
    assert "Copied 0 notebooks" in unanimity("notebooks", own)
    run = ("run", counts_study, "--out", out, "--notebooks", own, "--workers", 1)
    unanimity(*run)
    page = (out / "index.html").read_text()
    assert page.count("<h2>My own section") == page.count("False 42") == 2
    assert len(table(out, "hazard")) == 3 * 13

    added.cells[3].source = "1 / 0"
    nbformat.write(added, own / "cohorts.ipynb")
    assert "cohorts.ipynb failed in cell 4: ZeroDivisionError" in unanimity(*run, fails=True)
    added.cells[1].source = "stduy = ''\nout = ''"
    nbformat.write(added, own / "cohorts.ipynb")
    assert "must set study" in unanimity(*run, fails=True)
    assert (out / "index.html").read_text() == page
