import os
import subprocess
import sys
from pathlib import Path

import pytest

from maumau_env import write_atomically
from maumau_env._util import files

posix = pytest.mark.skipif(os.name != "posix", reason="Links, pipes and devices as on Unix.")


@posix
@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_and_its_file_is_written(tmp_path, exists):
    real, link = tmp_path / "far" / "real.json", tmp_path / "link.json"
    if exists:
        write_atomically(real, "old")
    link.symlink_to(real)
    write_atomically(link, "new")
    assert link.is_symlink()
    assert [file.read_text() for file in real.parent.iterdir()] == ["new"]


@posix
def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(pipe, [b"through ", b"the pipe"])
    assert os.read(reader, 100) == b"through the pipe"
    assert pipe.is_fifo()
    os.close(reader)


@posix
def test_a_device_is_written_to():
    controller, terminal = os.openpty()
    write_atomically(os.ttyname(terminal), "hello")
    assert os.read(controller, 100) == b"hello"
    os.close(controller)
    os.close(terminal)


@posix
def test_standard_output_in_a_file_keeps_all_that_is_printed(tmp_path):
    (link := tmp_path / "stdout").symlink_to("/dev/fd/1")
    code = (
        f"import runpy; write = runpy.run_path({files.__file__!r})['write_atomically'];"
        f"print('before'); write({str(link)!r}, 'results\\n'); print('after')"
    )
    with (tmp_path / "log").open("w") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert (tmp_path / "log").read_text().split() == ["before", "results", "after"]


@pytest.fixture
def viewer(monkeypatch):
    """As on Windows: the next so many tries to replace a file fail."""
    refusals, replace = [], Path.replace

    def held(partial, target):
        if refusals:
            raise refusals.pop()(13, "Access is denied", str(partial))
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    return lambda tries: refusals.extend(tries * [PermissionError])


def test_a_file_that_is_held_for_a_moment_is_replaced(tmp_path, viewer):
    path = write_atomically(tmp_path / "curve.png", "old")
    viewer(3)
    assert write_atomically(path, "new").read_text() == "new"


def test_a_file_that_stays_held_is_named_and_kept(tmp_path, viewer):
    path = write_atomically(tmp_path / "curve.png", "old")
    viewer(100)
    with pytest.raises(PermissionError, match=r"curve\.png'$"):
        write_atomically(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_content_that_breaks_off_leaves_the_old_file(tmp_path):
    def parts():
        yield b"new"
        raise KeyboardInterrupt

    path = write_atomically(tmp_path / ("long" * 60), "old")
    with pytest.raises(KeyboardInterrupt):
        write_atomically(path, parts())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@posix
def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (file := tmp_path / "private.json").touch(0o600)
    assert write_atomically(file, "new").stat().st_mode & 0o777 == 0o600
