"""Small bots for the tests of evaluation."""

import os
import sys
import time
from pathlib import Path

import numpy as np

from maumau_agents import DEFER
from maumau_agents.players.networks.agent_file import AgentFile
from maumau_agents.players.networks.encoding import NUM_CHOICES, Encoding
from maumau_env import CATCH, DRAW, MAU, MAU_MAU, NUM_ACTIONS, PASS, Rules

EXAMPLES = Path(__file__).parents[2] / "examples" / "bots"
SHORT = Rules(target_score=30)


class Fixed:
    """Takes the legal action that it likes best, so it needs no chance."""

    def __init__(self, order=1, likes=()):
        self.liking = 100.0 + order * np.arange(NUM_ACTIONS)
        self.liking[[DRAW, PASS, MAU, MAU_MAU, CATCH]] = 2, 1, 3, 4, 3
        for action, liking in dict(likes).items():
            self.liking[action] = liking

    def act(self, observations, action_masks):
        return (self.liking * action_masks).argmax(axis=1)


def defers(view):
    return DEFER


def never_calls(view):
    return PASS if view.phase == "call" else DEFER


def fails_on_a_debt_of_four(view):
    return 1 // 0 if view.debt == 4 else DEFER


def write_network(path, rules=None):
    """An agent file of an untrained two-player network that samples its moves."""
    weight = np.random.default_rng(0).normal(size=(NUM_CHOICES, Encoding(2, ("hand",)).size))
    policy = [(weight, np.zeros(NUM_CHOICES))]
    path.write_bytes(
        AgentFile(rules or Rules(), ("hand",), {"policy": policy}, sampled=True).to_bytes()
    )
    return path


def write_bot(path, body):
    """A file with a function `bot` of `view`. Returns the agent's name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    head = "import os, pathlib, time\nfrom maumau_agents import DEFER\n"
    path.write_text(f"{head}def bot(view):\n{lines}    return DEFER\n", encoding="utf-8")
    return f"{path}:bot"


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(pid):
    """A zombie is not: in a container, nobody may be there to collect it."""
    try:
        os.kill(pid, 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False
