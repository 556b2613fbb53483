import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from unanimity.errors import UnanimityError
from unanimity.report.folder import replacing

NAMES = ("index.html", "tables/a.tsv", "figures/a.svg")


def run(out, text, names=NAMES, *, then=None):
    with replacing(out) as draft:
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)
        if then:
            then()


def content(out):
    paths = [path for path in out.rglob("*") if path.is_file() and ".unanimity" not in path.parts]
    return {path.relative_to(out).as_posix(): path.read_text() for path in paths}


def fail():
    raise RuntimeError


def test_a_failed_run_leaves_the_previous_report_whole(tmp_path):
    run(tmp_path, "first")
    with pytest.raises(RuntimeError):
        run(tmp_path, "second", then=fail)
    assert content(tmp_path) == dict.fromkeys(NAMES, "first")


def test_a_run_removes_its_own_stale_files_and_nothing_else(tmp_path):
    run(tmp_path, "first")
    mine = {"notes.txt": "mine", "figures/poster.svg": "mine"}
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    run(tmp_path, "second", NAMES[:2])
    assert content(tmp_path) == dict.fromkeys(NAMES[:2], "second") | mine


def test_a_file_that_the_user_edited_is_kept(tmp_path, capsys):
    run(tmp_path, "first")
    (tmp_path / "figures/a.svg").write_text("retouched")
    run(tmp_path, "second")
    assert content(tmp_path) == dict.fromkeys(NAMES, "second") | {
        "figures/a.kept1.svg": "retouched"
    }
    assert "a.kept1.svg" in capsys.readouterr().err


def test_somebody_elses_index_is_refused(tmp_path):
    (tmp_path / "index.html").write_text("home page")
    with pytest.raises(UnanimityError, match="not from a report"):
        run(tmp_path, "first")
    assert content(tmp_path) == {"index.html": "home page"}


@pytest.mark.parametrize("steps", range(9))
def test_dying_while_publishing_never_mixes_runs_and_the_next_run_recovers(
    tmp_path, monkeypatch, steps
):
    run(tmp_path, "first")
    remaining = iter(range(steps))

    def mortal(action):
        return lambda *args: fail() if next(remaining, None) is None else action(*args)

    with monkeypatch.context() as patch, suppress(RuntimeError):
        patch.setattr(Path, "unlink", mortal(Path.unlink))
        patch.setattr(shutil, "move", mortal(shutil.move))
        run(tmp_path, "second")
    left = content(tmp_path)
    assert len(set(left.values())) <= 1
    assert "index.html" not in left or set(left) == set(NAMES)
    with pytest.raises(RuntimeError):
        run(tmp_path, "third", then=fail)
    assert content(tmp_path) == dict.fromkeys(NAMES, "second")


def test_two_runs_into_one_folder_take_turns(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda text: run(tmp_path, text, then=lambda: time.sleep(0.2)), "ab"))
    assert content(tmp_path) in (dict.fromkeys(NAMES, "a"), dict.fromkeys(NAMES, "b"))
