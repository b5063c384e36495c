"""Training runs that take a moment."""

import json
from pathlib import Path

from maumau_agents import TrainSettings, train

ROOT = Path(__file__).parents[2]
SHORT = {"games": 32, "horizon": 4, "minibatch": 64, "reports": 0}  # A start has its own width.
TINY = SHORT | {"width": 8}
TINY_FLAGS = [f"--{name}={value}" for name, value in TINY.items()]
ROLLOUT = 32 * 4


def tiny(out, **settings):
    sizes = SHORT if "start_from" in settings else TINY
    return train(TrainSettings(out, **sizes | {"steps": ROLLOUT} | settings))


def saved(folder, name="settings.json"):
    return json.loads(Path(folder, name).read_text())


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def write_network(path, forward="return logits", init="pass", history=4):
    """A small network with a history, and a line of the test's own in each method."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"""\
import torch
from torch import nn
from maumau_env import NUM_EVENTS

class Net(nn.Module):
    history = {history}

    def __init__(self, rules):
        super().__init__()
        self.see, self.embed = nn.Linear(256, 41), nn.Embedding(NUM_EVENTS, 41)
        {init}

    def forward(self, observations, histories):
        logits = self.see(observations) + self.embed(histories).mean(1)
        {forward}
""")
    return f"{path}:Net"
