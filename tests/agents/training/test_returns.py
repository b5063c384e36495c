"""`seat_returns` and `canonicalize`, which a user's algorithm shares with ours."""

import numpy as np
import pytest

from maumau_agents import canonicalize, make_agent, seat_returns
from maumau_env import OBSERVATION_FIELDS, Batch, Rules


def plain_advantage(rewards, values, seats, ended, step, gamma, gae_lambda):
    """In one game, by the definition."""
    seat, paid, discount = seats[step], 0, 1
    for later in range(step, len(rewards)):
        paid, discount = paid + discount * rewards[later, seat], discount * gamma
        if ended[later]:
            return paid - values[step]
        if seats[later + 1] == seat:
            rest = plain_advantage(rewards, values, seats, ended, later + 1, gamma, gae_lambda)
            return paid + discount * (values[later + 1] + gae_lambda * rest) - values[step]
    return 0


@pytest.mark.parametrize("players", [2, 3, 4])
def test_with_the_movers_values_alone_a_return_runs_from_choice_to_choice(players):
    rng, steps, games = np.random.default_rng(players), 12, 30
    rollout = (
        rng.normal(size=(steps, games, players)),
        rng.normal(size=(steps + 1, games)),
        rng.integers(players, size=(steps + 1, games)),
        rng.random((steps, games)) < 0.15,
    )
    returns, advantages = seat_returns(*rollout, 0.9, 0.7)
    for step, game in np.ndindex(steps, games):
        expected = plain_advantage(*(column[:, game] for column in rollout), step, 0.9, 0.7)
        assert advantages[step, game] == pytest.approx(expected, abs=1e-4)
    assert np.allclose(returns - advantages, rollout[1][:-1], atol=1e-5)


def test_values_without_the_step_after_the_rollout_are_refused():
    with pytest.raises(ValueError, match=r"values has shape \(4, 5\), not \(3, 5\)"):
        seat_returns(np.zeros((3, 5, 2)), np.zeros((3, 5)), np.zeros((4, 5), int), np.zeros((3, 5)))


def test_a_relabelled_position_is_the_same_position_with_the_suit_in_force_first():
    rules = Rules(3)
    batch, champion = Batch(rules, 200, 0), make_agent("champion-v1", rules)
    for _ in range(40):
        batch.step(batch.random_actions())
        observations, masks, actions = canonicalize(batch.observations, batch.action_masks)
        assert not observations[:, OBSERVATION_FIELDS["suit"]][:, 1:].any()
        assert np.array_equal(np.sort(observations), np.sort(batch.observations))
        assert np.array_equal(canonicalize(observations, masks)[0], observations)
        chosen = actions[range(200), champion.act(observations, masks)]
        assert np.array_equal(chosen, champion.act(batch.observations, batch.action_masks))
