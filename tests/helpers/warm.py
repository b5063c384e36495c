"""Runs a Python program in a fork of a process that has imported the slow libraries once."""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

SLOW = ["torch._dynamo", "torch.utils.tensorboard", "sb3_contrib", "matplotlib.figure", "jinja2"]
# Numba imports these at the first call of compiled code.
SLOW += [f"numba.np.{name}" for name in ("arraymath", "npyimpl", "random.legacy", "polynomial")]
SLOW += ["numba.cpython.unicode", "numba.typed.dictimpl", "numba.typed.typedlist"]


def run_python(arguments, folder):
    """As `subprocess.run` with no input. `stdout` holds both streams."""
    if sys.platform != "linux":
        streams = {"input": "", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run([sys.executable, *arguments], cwd=folder, text=True, **streams)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(SLOW)
    with NamedTemporaryFile("r") as output:
        child = context.Process(
            target=_become, args=(arguments, folder, dict(os.environ), output.name)
        )
        child.start()
        child.join()
        return subprocess.CompletedProcess(arguments, child.exitcode, output.read())


def _become(arguments, folder, environment, output):
    gc.freeze()  # A collection would copy every page of the libraries.
    os.chdir(folder)
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), 1)
    os.dup2(1, 2)
    if arguments[0] == "-m":
        sys.argv, sys.path[0] = arguments[1:], str(folder)
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = arguments, str(Path(folder, arguments[0]).parent)
        runpy.run_path(arguments[0], run_name="__main__")
