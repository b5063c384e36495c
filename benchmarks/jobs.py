"""Whole jobs, timed in a process of their own so that two versions of maumau can take turns.

Run as a program, it reads a job's name and size from each line, and answers with its rate.
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import maumau_agents
import maumau_env

ROOT = Path(__file__).parents[1]
RELEASE = "2abf5ae"  # The commit of version 0.1.0. The jobs use only what it has.


def step_batch(steps):
    batch = maumau_env.Batch(num_games=4096, seed=0)
    for _ in range(steps):
        batch.step(batch.random_actions())
    return steps * len(batch)


def evaluate_expert(matches):
    maumau_agents.evaluate(["expert-v1"], against=["greedy"], matches=matches, seed=0)
    return matches


def play_self(updates):
    with tempfile.TemporaryDirectory() as out:
        usual = maumau_agents.TrainSettings(out, "self")
        choices = updates * usual.games * usual.horizon
        maumau_agents.train(maumau_agents.TrainSettings(out, "self", steps=choices, reports=0))
    return choices


JOBS = {"stepping": step_batch, "evaluation": evaluate_expert, "self-play": play_self}


def unpack_release(folder):
    """Whether it could be done, which takes git and the project's history."""
    try:
        git = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return False
    with tarfile.open(fileobj=io.BytesIO(git.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return True


@contextmanager
def worker(tree):
    """Gives a function from a job's name and size to its rate, with the maumau in that folder."""
    paths = filter(None, [tree, Path(tree, "agents"), os.environ.get("PYTHONPATH")])
    variables = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__], env=os.environ | variables, **pipes) as child:

        def ask(*words):
            print(*words, file=child.stdin, flush=True)
            return float(child.stdout.readline())

        if not Path(child.stdout.readline().strip()).samefile(tree):
            raise RuntimeError(f"The worker has imported another maumau than the one in {tree}.")
        yield ask


def main():
    print(Path(maumau_env.__file__).parents[1], flush=True)
    for name, size in map(str.split, sys.stdin):
        started = time.perf_counter()
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            done = JOBS[name](int(size))
        print(done / (time.perf_counter() - started), flush=True)


if __name__ == "__main__":
    main()
