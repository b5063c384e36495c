"""Imports and the compile cache. A tiny package stands in for the engine, to keep these quick."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

HEAVY = {"torch", "matplotlib", "pygame", "distributed", "dask", "ray", "stable_baselines3", "PIL"}
NOTICE = "compiling"
RUN = "from maumau_tiny.outer import answer; print(answer(), sum(answer.stats.cache_hits.values()))"

INNER = """
from maumau_env import inlined

VALUE = {}

@inlined
def part():
    return VALUE
"""
OUTER = """
from maumau_env import compiled
from .inner import part

@compiled
def answer():
    return part()
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "maumau_tiny"
    folder.mkdir()
    for name, source in [("__init__", ""), ("inner", INNER.format(1)), ("outer", OUTER)]:
        (folder / f"{name}.py").write_text(source)
    return folder


def environment(home):
    kept = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return kept | {"HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache")}


def run(package, home):
    """A new process's answer, and whether it came from the cache."""
    command = [sys.executable, "-B", "-c", RUN]
    done = subprocess.run(
        command, cwd=package.parent, env=environment(home), capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")  # No notice, since this is no terminal.
    answer, hits = done.stdout.split()
    return int(answer), hits == "1"


def make_read_only(package):
    """A file in the place of the cache folder stops root too, which permissions do not."""
    (package / "__pycache__").touch()


def test_importing_loads_no_heavy_library():
    script = (
        "import sys, maumau_env; assert 'maumau_agents' not in sys.modules; "
        "import maumau_agents; maumau_env.maumau_v0.env(); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "numba" in loaded
    assert not loaded & {*HEAVY, "scipy.stats"}  # Numba itself reads SciPy's version.


def test_the_cache_is_used_until_a_compiled_source_changes(package, tmp_path):
    assert run(package, tmp_path) == (1, False)
    (package / "plain.py").write_text("UNUSED = 5")
    assert run(package, tmp_path) == (1, True)
    (package / "inner.py").write_text(INNER.format(2))
    assert run(package, tmp_path) == (2, False)


def test_the_switch_that_turns_numba_off_is_named():
    command = [sys.executable, "-m", "maumau_agents", "evaluate", "greedy"]
    switched = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=switched, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "NUMBA_DISABLE_JIT" in done.stderr


def test_a_read_only_install_caches_in_the_home_folder(package, tmp_path):
    make_read_only(package)
    assert [run(package, tmp_path) for _ in range(2)] == [(1, False), (1, True)]


def test_a_read_only_install_works_with_no_writable_home(package, tmp_path):
    make_read_only(package)
    (tmp_path / "home").touch()
    assert run(package, tmp_path / "home") == (1, False)


def test_only_the_first_compile_tells_a_terminal_why_it_waits(package, tmp_path):
    pexpect = pytest.importorskip("pexpect")
    command = f'"{sys.executable}" -c "{RUN}"'
    first, second = (
        pexpect.run(command, cwd=tmp_path, env=environment(tmp_path), timeout=None).decode()
        for _ in range(2)
    )
    assert (first.count(NOTICE), second.count(NOTICE), second.split()[:2]) == (1, 0, ["1", "1"])
