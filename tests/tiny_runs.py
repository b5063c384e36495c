"""Training runs that take a moment."""

from pathlib import Path

from maumau_agents import TrainSettings, train

ROOT = Path(__file__).parents[1]
TINY = {"games": 32, "horizon": 4, "minibatch": 64, "width": 8, "reports": 0}
TINY_FLAGS = [f"--{name}={value}" for name, value in TINY.items()]
ROLLOUT = 32 * 4


def tiny(out, **settings):
    return train(TrainSettings(out, **TINY | {"steps": ROLLOUT} | settings))
