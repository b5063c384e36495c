"""The examples that need only the `dev` extra."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from maumau_env import Batch, Rules


@pytest.mark.slow
def test_sb3_learns(check_learning):
    check_learning("sb3_ppo", steps=130_000)


@pytest.mark.slow
def test_self_play_learns(check_learning):
    check_learning("self_play_ppo", steps=300_000)


def test_self_play_gives_each_choice_what_its_own_seat_earned_in_that_round(
    examples_on_path, monkeypatch
):
    import self_play_ppo

    class NotingBatch(Batch):
        def step(self, actions):
            for row in np.flatnonzero(self.action_masks.sum(axis=1) > 1):
                waiting[row].append((self.observations[row].tobytes(), self.current_players[row]))
            rewards, dones = super().step(actions)
            for row in np.flatnonzero(self.round_ended):
                earned.update({seen: rewards[row, seat] for seen, seat in waiting[row]})
                waiting[row].clear()
            return rewards, dones

    waiting, earned = [[] for _ in range(16)], {}
    monkeypatch.setattr(self_play_ppo, "LAMBDA", 1.0)
    rules = Rules(num_players=3, max_round_turns=6, max_redeals=1)
    batch = NotingBatch(rules, 16, seed=0, reward="points")
    seen, *_, returns = self_play_ppo.collect(self_play_ppo.Network(), batch)
    learned = {row.numpy().tobytes(): paid.item() for row, paid in zip(seen, returns, strict=True)}
    assert min(earned.values()) < 0 < max(earned.values())
    assert np.allclose([learned[key] for key in earned], list(earned.values()))


JAX_CHECK = """
import gymnasium, jax, numpy as np
from jax_scan import make_rollout

scanned, plain = (gymnasium.make_vec("maumau_agents:MauMau-v0", 8, target_score=30) for _ in "ab")
scanned.reset(seed=1)
seen, info = plain.reset(seed=1)
position, rollout, ended = (seen, info["action_mask"]), make_rollout(scanned, 20), 0
for key in jax.random.split(jax.random.key(0)):
    position, trajectory = rollout(np.zeros((256, 41), np.float32), position, key)
    for observations, masks, actions, rewards, dones in zip(*map(np.asarray, trajectory)):
        assert (observations == seen).all() and (masks == info["action_mask"]).all()
        seen, paid, terminated, _, info = plain.step(actions)
        assert (rewards == paid).all() and (dones == terminated).all()
        ended += dones.sum()
assert ended
"""


@pytest.mark.slow
def test_a_jax_rollout_is_what_a_plain_loop_gets():
    """In a process of its own, since JAX's threads would endanger every later fork."""
    command = [sys.executable, "-W", "error:An illegal action", "-c", JAX_CHECK]
    subprocess.run(command, cwd=Path(__file__).parents[2] / "examples", check=True)
