import pytest
from small_study import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture(params=["through_study", "through_functions"])
def read(request, folder):
    """Reads a cohort's files, once by way of a study file and once with the Python functions."""
    return getattr(folder, request.param)
