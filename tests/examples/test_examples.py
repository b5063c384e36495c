"""The examples that need only the `train` extra."""

import numpy as np

from maumau_env import Batch, Rules


def test_sb3_learns(check_learning):
    check_learning("sb3_ppo", steps=130_000)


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
            for row in np.flatnonzero(self.round_winners >= 0):
                earned.update({seen: rewards[row, seat] for seen, seat in waiting[row]})
                waiting[row].clear()
            return rewards, dones

    waiting, earned = [[] for _ in range(16)], {}
    monkeypatch.setattr(self_play_ppo, "LAMBDA", 1.0)
    batch = NotingBatch(Rules(num_players=3, max_round_turns=6), 16, seed=0, reward="points")
    seen, *_, returns = self_play_ppo.collect(self_play_ppo.Network(), batch)
    learned = {row.numpy().tobytes(): paid.item() for row, paid in zip(seen, returns, strict=True)}
    assert min(earned.values()) < 0 < max(earned.values())
    assert np.allclose([learned[key] for key in earned], list(earned.values()))
