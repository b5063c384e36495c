import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIGURE = re.compile(r"^(\w+): won .* against random \(95% interval (.*)% to (.*)%\)$", re.MULTILINE)

collect_ignore = ["libraries"]  # `make test-integrations` installs them and names this folder.


@pytest.fixture
def examples_on_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


@pytest.fixture
def check_learning(monkeypatch):
    """Run an example as docs/integrations.md gives it, shortened, and see that it learns."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def check(name, steps):
        page = (ROOT / "docs" / "integrations.md").read_text(encoding="utf-8")
        (line,) = re.findall(rf"^python (examples/{name}\.py.*)$", page, re.MULTILINE)
        command = [sys.executable, *shlex.split(line), "--steps", str(steps), "--matches", "100"]
        run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        intervals = {when: tuple(map(float, ends)) for when, *ends in FIGURE.findall(run.stdout)}
        assert intervals["after"][0] > max(intervals["before"][1], 50), run.stdout

    return check
