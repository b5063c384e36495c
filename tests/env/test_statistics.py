"""`greedy` against itself gives the figures that two other implementations of the rules gave."""

import numpy as np
import pytest

from maumau_agents import make_agent
from maumau_env import Batch, Rules

MATCHES, BLOCK = 60_000, 2_000


@pytest.mark.parametrize(
    ("players", "steps", "rounds"), [(2, 175.1, 7.24), (3, 138.1, 4.47), (4, 116.3, 3.13)]
)
@pytest.mark.slow
def test_steps_and_rounds_per_match(players, steps, rounds):
    rules = Rules.preset("timed", num_players=players)
    greedy = make_agent("greedy", rules, seed=0)
    steps_taken = rounds_played = 0
    for seeds in np.arange(MATCHES, dtype=np.uint64).reshape(-1, BLOCK):
        batch = Batch(rules, seeds=seeds)
        while running := np.count_nonzero(~batch.finished):
            if running < 0.7 * len(batch):
                batch = batch.select(np.flatnonzero(~batch.finished))
            batch.step(greedy.act(batch.observations, batch.action_masks))
            steps_taken += running
            rounds_played += np.count_nonzero(batch.round_ended)
    assert steps_taken / MATCHES == pytest.approx(steps, rel=0.01)
    assert rounds_played / MATCHES == pytest.approx(rounds, rel=0.01)
