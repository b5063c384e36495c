"""Seeded episodes of the Gymnasium and SB3 environments never change under `timed`.

data/episodes-v1.json holds their digests, as the first release played them.
"""

import hashlib
import itertools
import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from maumau_agents import make_vec_env

PINS = Path(__file__).parents[2] / "data" / "episodes-v1.json"
ID = "maumau_agents:MauMau-v0"


class Moody:
    """Its moves depend on all that it has watched, and on the order in which it is asked."""

    def __init__(self, rules, seed):
        self.seed(seed)

    def seed(self, seed):
        self.rng = np.random.default_rng(seed)

    def initial_state(self, n):
        return np.zeros(n, np.int64)

    def watch(self, seats, actions, state):
        return (state * 31 + seats * 41 + actions) % 1009

    def act(self, observations, action_masks, state):
        merits = self.rng.random(action_masks.shape) + (np.arange(41) == state[:, None] % 41)
        return (merits * action_masks).argmax(axis=1), state + 1


OPPONENTS = {"random": "random", "greedy": "greedy", "champion": "champion-v1", "memory": Moody}
CASES = list(itertools.product(["single", "vector", "sb3"], OPPONENTS, [2, 3, 4], [True, False]))


def digest(kind, opponent, num_players, skip_forced):
    options = {
        "opponent": OPPONENTS[opponent],
        "num_players": num_players,
        "skip_forced": skip_forced,
        "preset": "timed",
        "target_score": 60,
    }
    if kind == "sb3":
        env = make_vec_env(12, seed=5, **options)
        obs = env.reset()
    else:
        many = kind == "vector"
        env = gymnasium.make_vec(ID, 12, **options) if many else gymnasium.make(ID, **options)
        obs, _ = env.reset(seed=5)
    rng, total = np.random.default_rng(1), hashlib.sha256(obs.tobytes())
    for _ in range(60):
        masks = env.unwrapped.action_masks()
        obs, rewards, dones, *_ = env.step((rng.random(masks.shape) * masks).argmax(axis=-1))
        for part in masks, obs, np.float32(rewards), np.bool_(dones):
            total.update(part.tobytes())
        if kind == "single" and dones:
            env.reset()
    return total.hexdigest()[:12]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_seeded_episodes_are_those_of_the_first_release(case):
    if case[0] == "sb3":
        pytest.importorskip("stable_baselines3")
    assert digest(*case) == json.loads(PINS.read_text())[" ".join(map(str, case))]
