"""Runs every block of the README and the docs, page by page, with long runs cut short."""

import json
import os
import re
import runpy
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from warm import run_python

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
BUDGETS = [
    (r"(--matches |matches=)[\d_]+", r"\g<1>12"),
    (r"(--minutes |minutes=)[\d.]+", r"\g<1>0.002"),
    (r"(--steps |steps=)[\d_]+", r"\g<1>1000"),
    (r"(--config demo)", r"\1 --minutes 0.002"),
    (r"(--games) \d+", r"\1 256"),
    (r"--preset small (.*--exact)", r"--preset tiny \1"),
    (r'("maumau", {"preset": "tiny")}', r'\1, "max_round_turns": 1}'),
    (r"(--seeds) \d+", r"\1 2"),
    (r"--device cuda", "--device cpu"),
    (r"(maumau exploit (?!.*--(?:minutes|steps|exact)).*)", r"\1 --minutes 0.002"),
    (r"(maumau exploit (?!.*--exact).*)", r"\1 --matches 12 --effort 2"),
    (r"(= exploit\(.*)\)", r"\1, effort=2, games=256)"),
    (r"(maumau evaluate (?!.*--matches).*)", r"\1 --matches 12"),
    (r"((?:maumau train|train\.py|maumau exploit(?!.*--exact)) .*)", r"\1 --report-matches 12"),
    (r"((?:maumau train|maumau exploit(?!.*--exact)) .*)", r"\1 --horizon 4"),
    (r"(examples/sb3_ppo\.py)$", r"\1 --steps 1000 --matches 12"),
]
# tests/examples runs these, and `make test-integrations` those of its folder libraries.
HEAVY = re.compile(
    r"python examples/((torchrl|tianshou|rllib)_ppo|jax_\w+|own_algorithm|language_models/\w+)\.py"
)
SHORT_TASKS = "short_tasks.py"
SET_UP = re.compile(r"make |pip install |python -m venv |\.venv\\")
GENERATED = "api.md", "commands.md"  # By `make docs`.

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def commands(block):
    lines = re.sub(r"\\\n\s*", "", block).splitlines()
    return [shlex.join(words) for line in lines if (words := shlex.split(line, comments=True))]


def shortened(text):
    for pattern, replacement in BUDGETS:
        text = re.sub(pattern, replacement, text)
    return text


def run(words, folder):
    programs = {"python": [], "maumau": ["-m", "maumau_agents"]}
    first = [SHORT_TASKS] if (folder / SHORT_TASKS).exists() else []
    done = run_python([*first, *programs[words[0]], *words[1:]], folder)
    assert done.returncode == 0, f"{shlex.join(words)}\n{done.stdout}"


@contextmanager
def serving(words, folder):
    """A command that the page leaves running in a terminal of its own."""
    with subprocess.Popen(
        [sys.executable, "-m", *words], cwd=folder, start_new_session=True
    ) as job:
        try:
            yield
            assert job.poll() is None, shlex.join(words)
        finally:
            os.killpg(job.pid, signal.SIGKILL)


def wait_for(port):
    for _ in range(1200):
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)


def visit_table(words, folder):
    """`maumau play --browser` runs until it is stopped."""
    command = [sys.executable, "-m", "maumau_agents", *words[1:], "--no-open", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as job:
        try:
            assert "http://127.0.0.1:" in job.stdout.readline(), shlex.join(words)
        finally:
            job.terminate()


def run_lines(lines, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        free_port = str(probe.getsockname()[1])
    with ExitStack() as servers:
        for line in lines:
            words = shlex.split(shortened(line).replace("8786", free_port))
            if SET_UP.match(line):
                check_set_up(line)
            elif words[0] == "dask":
                servers.enter_context(serving(words, folder))
                wait_for(int(free_port))
            elif "--browser" in words:
                visit_table(words, folder)
            elif not HEAVY.match(line):
                run(words, folder)


def check_set_up(line):
    """Installing would take minutes, so check that the targets and the extras exist."""
    if line.startswith("make "):
        assert f"\n{line.split()[1]}:" in (ROOT / "Makefile").read_text()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extras in re.findall(r"\[([\w,]+)\]", line):
        assert set(extras.split(",")) <= set(project["optional-dependencies"])


@pytest.mark.slow
@each_page
def test_the_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    for name in ("examples", "benchmarks"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("train.py", "evaluate.py"):
        shutil.copy(ROOT / name, tmp_path)
    if page.name == "benchmark.md":
        shutil.copy(ROOT / "tests" / "helpers" / SHORT_TASKS, tmp_path)
    program = []
    for language, title, block in blocks(page):
        if title:
            (tmp_path / title).write_text(block, encoding="utf-8")
        elif language == "python":
            program.append(shortened(block))
        elif language in ("sh", "bat"):
            run_lines(commands(block) if language == "sh" else block.splitlines(), tmp_path)
        else:
            assert language == "text", f"A {language!r} block would go unchecked."
    if program:
        (tmp_path / "page.py").write_text("\n".join(program), encoding="utf-8")
        run(["python", "page.py"], tmp_path)


@each_page
def test_the_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = target.partition("#")
        file = page.parent / path if path else page
        assert file.exists() or file.name in GENERATED, target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@each_page
def test_the_tables_are_made_from_the_code_and_the_figures(page):
    text = page.read_text(encoding="utf-8")
    updated = runpy.run_path(ROOT / "tools" / "update_docs.py")["updated"]
    assert updated(text) == text, "Run: make docs"


def test_each_figure_stands_once():
    figures = json.loads((ROOT / "docs" / "figures.json").read_bytes())
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert {name: text.count(f"<!-- {name} -->") for name in figures} == dict.fromkeys(figures, 1)
