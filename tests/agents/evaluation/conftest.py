import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """A command keeps its checkpoint in the working folder."""
    monkeypatch.chdir(tmp_path)
