"""`probabilities` is the chance that `act` takes each action."""

import numpy as np
import pytest

from maumau_agents import make_agent
from maumau_env import NUM_ACTIONS, PASS, Batch
from sample_bots import write_network

DRAWS = 2000


@pytest.fixture(params=["random", "greedy", "expert", "champion", "sampled"])
def name(request, tmp_path):
    sampled = request.param == "sampled"
    return write_network(tmp_path / "agent.safetensors") if sampled else request.param


@pytest.fixture(scope="module")
def positions():
    """A few of each phase."""
    batch = Batch(num_games=2000, seed=4)
    greedy, random = make_agent("greedy", seed=0), make_agent("random", seed=0)
    for step in range(30):
        player = random if step % 4 == 1 else greedy  # Last is random, so some can be caught.
        batch.step(player.act(batch.observations, batch.action_masks))
    kinds = batch.action_masks[:, 35:] @ 2 ** np.arange(6)
    rows = np.concatenate([np.flatnonzero(kinds == kind)[:6] for kind in np.unique(kinds)])
    assert batch.action_masks[rows, 32:].any(axis=0).all()
    return batch.observations[rows], batch.action_masks[rows]


def test_act_takes_each_action_as_often_as_stated(name, positions):
    agent = make_agent(name, seed=0)
    stated = agent.probabilities(*positions)
    assert stated.shape == positions[1].shape
    assert np.allclose(stated.sum(axis=1), 1, rtol=0, atol=1e-12)
    assert not stated[positions[1] == 0].any()
    draws = 2 if (stated.max(axis=1) == 1).all() else DRAWS
    taken = [agent.act(*positions) for _ in range(draws)]
    shares = np.eye(NUM_ACTIONS)[taken].mean(axis=0)
    assert (np.abs(shares - stated) <= 5 * np.sqrt(stated * (1 - stated) / draws) + 1e-3).all()


def test_asking_for_probabilities_changes_no_later_move(name, positions):
    asked, other = make_agent(name, seed=1), make_agent(name, seed=1)
    asked.probabilities(*positions)
    assert asked.act(*positions).tolist() == other.act(*positions).tolist()


def test_no_rows_and_no_legal_action(name, positions):
    agent, (seen, masks) = make_agent(name), positions
    assert agent.probabilities(seen[:0], masks[:0]).shape == (0, NUM_ACTIONS)
    assert (agent.probabilities(seen, 0 * masks) == np.eye(NUM_ACTIONS)[PASS]).all()


@pytest.mark.parametrize("agent", ["search", lambda view: view.legal_actions[0]])
def test_a_player_that_cannot_know_them_has_none(agent):
    assert not hasattr(make_agent(agent), "probabilities")
