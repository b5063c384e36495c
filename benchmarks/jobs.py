"""Whole jobs, as a user starts them."""

import io
import tempfile
import time
from contextlib import redirect_stderr

import maumau_agents


def evaluate_expert(matches):
    maumau_agents.evaluate(["expert-v1"], against=["greedy"], matches=matches, seed=0)
    return matches


def play_self(updates):
    with tempfile.TemporaryDirectory() as out:
        usual = maumau_agents.TrainSettings(out, "self").with_defaults()
        choices = updates * usual.games * usual.horizon
        maumau_agents.train(maumau_agents.TrainSettings(out, "self", steps=choices, reports=0))
    return choices


JOBS = {"evaluation": evaluate_expert, "self-play": play_self}


def rate(name, size):
    started = time.perf_counter()
    with redirect_stderr(io.StringIO()):
        done = JOBS[name](size)
    return done / (time.perf_counter() - started)
