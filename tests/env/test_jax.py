"""`maumau_env.jax`. Its checks run in a process of their own, as JAX's threads endanger a fork."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_the_checks_pass():
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("jax_checks.py")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_without_jax_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[jax\]"'):
        import maumau_env.jax  # noqa: F401
