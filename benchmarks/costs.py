"""What is measured besides steps per second: start-up and memory."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import psutil
from contenders import batch_loop

FIRST_STEP = """
from maumau_env import Game
game = Game()
game.observe(0), game.action_mask(0), game.step(game.legal_actions()[0])
"""
WHOLE_ENGINE = f"""{FIRST_STEP}
from maumau_env import Batch
Game.from_observation(None, game.observe(0)), game.state(0)
while not game.is_over:
    game.step(game.legal_actions()[0])
game.round_rewards()
batch = Batch(num_games=2)
batch.step(batch.random_actions())
"""


def _python_seconds(*arguments, **variables):
    started = time.perf_counter()
    command, env = [sys.executable, *arguments], os.environ | variables
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def first_step_seconds():
    """From Python's start until the step is made, and until the process has ended."""
    program, started = f"{FIRST_STEP}import time; print(time.time())", time.time()
    stepped = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    return float(stepped.stdout) - started, time.time() - started


def help_seconds():
    return _python_seconds("-m", "maumau_agents", "--help")


def cold_compile_seconds():
    with tempfile.TemporaryDirectory() as empty:
        return _python_seconds("-c", WHOLE_ENGINE, NUMBA_CACHE_DIR=empty)


def peak_bytes(games):
    """Of a batch and its steps. NumPy reports to `tracemalloc`, and kernels allocate nothing."""
    tracemalloc.start()
    try:
        loop = batch_loop(games)
        next(loop), next(loop)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def memory_growth(steps):
    """By how many bytes the process grows while a batch makes that many steps."""
    loop, process = batch_loop(), psutil.Process()
    next(loop)
    before = process.memory_info().rss
    while steps > 0:
        steps -= next(loop)
    return process.memory_info().rss - before
