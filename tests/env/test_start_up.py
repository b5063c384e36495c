"""Imports and the compile cache. A tiny package stands in for ours, to keep these quick."""

import ast
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

import maumau_agents
import maumau_env
from maumau_env._util import jit

pytestmark = pytest.mark.slow

HEAVY = {"torch", "matplotlib", "pygame", "distributed", "dask", "ray", "stable_baselines3", "PIL"}
NOTICE = "compiling"
RUN = "from {}.outer import answer; print(answer(), sum(answer.stats.cache_hits.values()))"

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
    folder = tmp_path / "maumau_agents"
    folder.mkdir()
    for name, source in [("__init__", ""), ("inner", INNER.format(1)), ("outer", OUTER)]:
        (folder / f"{name}.py").write_text(source)
    return folder


def environment(home):
    kept = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return kept | {"HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache")}


def run(package, home):
    """A new process's answer, and whether it came from the cache."""
    command = [sys.executable, "-B", "-c", RUN.format(package.name)]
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


def test_a_users_function_never_runs_with_a_value_that_has_changed(package, tmp_path):
    users = package.rename(tmp_path / "maumau_bots")
    (users / "inner.py").write_text(INNER.format("int(open('weight.txt').read())"))
    for weight in (1, 2):
        (tmp_path / "weight.txt").write_text(str(weight))
        assert run(users, tmp_path) == (weight, False)


def imports_of(file, package):
    """For each name that the file takes from our packages, the file that it comes from."""
    found = {}
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            if module == "maumau_env" != package:
                exports = imports_of(Path(maumau_env.__file__).with_suffix(".pyi"), module)
                found |= {
                    alias.name: exports[alias.name] for alias in node.names if alias.name in exports
                }
            elif module.startswith("maumau_"):
                origin = Path(importlib.util.find_spec(module).origin)
                found |= {alias.asname or alias.name: origin for alias in node.names}
    return found


@pytest.mark.parametrize("package", [maumau_env, maumau_agents])
def test_the_digest_covers_every_file_that_compiled_code_reads_from(package):
    own, root = jit._sources(package.__name__), Path(package.__file__).parents[1]
    read_from = set()
    for file in own:
        imports = imports_of(file, ".".join(file.relative_to(root).parent.parts))
        for node in ast.parse(file.read_bytes()).body:
            decorators = map(ast.unparse, getattr(node, "decorator_list", ()))
            if {"compiled", "inlined", "Direct"} & set(decorators):
                parts = (part for statement in node.body for part in ast.walk(statement))
                read_from |= {imports.get(part.id) for part in parts if isinstance(part, ast.Name)}
    assert len(read_from) > 3
    assert read_from <= {None, *own, *jit._sources("maumau_env")}


def test_importing_the_game_registers_it_with_pettingzoo():
    script = "import maumau_env, pettingzoo; print(pettingzoo.make('aec', 'maumau_v0').metadata)"
    assert "maumau_v0" in subprocess.check_output([sys.executable, "-c", script], text=True)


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
    command = f'"{sys.executable}" -c "{RUN.format(package.name)}"'
    first, second = (
        pexpect.run(command, cwd=tmp_path, env=environment(tmp_path), timeout=None).decode()
        for _ in range(2)
    )
    assert (first.count(NOTICE), second.count(NOTICE), second.split()[:2]) == (1, 0, ["1", "1"])
