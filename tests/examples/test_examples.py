"""The examples that need only the `dev` extra."""

import re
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


@pytest.mark.slow
def test_jax_ppo_learns_for_each_seed_and_guides_a_search(tmp_path, monkeypatch):
    def lower_ends(name, flags):
        command = [sys.executable, Path(__file__).parents[2] / "examples" / name, *flags.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [float(low) for low in re.findall(r"interval (\S+)% to", done.stdout)]

    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")  # Compiling is most of the time.
    first, second = lower_ends(
        "jax_ppo.py", "--steps 40000 --seeds 2 --against random --matches 40"
    )
    assert min(first, second) > 50
    # So small a search only draws level. tests/env/jax_checks.py checks its signs.
    assert lower_ends("jax_mctx.py", "--matches 100 --trees 2")[0] > 25
