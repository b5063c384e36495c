import numpy as np
import pytest
import torch
from tensordict.nn import TensorDictModule
from torchrl.objectives.value import GAE

pytestmark = pytest.mark.usefixtures("examples_on_path")


@pytest.fixture(params=[2, 3, 4])
def match(request, replay):
    """A whole match of random play through TorchRL's wrapper, and the truth about it."""
    from torchrl_ppo import make_env

    torch.manual_seed(0)
    env = make_env(seed=0, num_players=request.param, target_score=80, max_round_turns=30)
    frames = env.rollout(10_000)
    return frames, replay(env._env.game)


def test_the_example_learns(check_learning):
    check_learning("torchrl_ppo", steps=16_000)


def test_the_wrapper_keeps_every_mask_and_reward_but_some_lie_in_a_waiting_seats_row(match):
    frames, truth = match
    moving, rewards = frames["seats", "mask"].numpy(), frames["next", "seats", "reward"][..., 0]
    assert np.array_equal(moving, truth.own_steps)
    assert np.array_equal(frames["seats", "action_mask"][moving], truth.masks)
    assert frames["seats", "action_mask"][~moving].all()
    assert np.allclose(rewards, truth.rewards)
    assert rewards[~moving].any()
    assert frames["next", "seats", "terminated"][-1].all()


def test_the_example_credits_each_choice_with_all_that_its_seat_earns_later(match):
    from torchrl_ppo import SEEN, choices_of

    frames, truth = match
    nothing = TensorDictModule(lambda seen: seen[..., :1] * 0, [SEEN], ["state_value"])
    choices = choices_of(frames, GAE(gamma=1, lmbda=1, value_network=nothing))
    steps = np.flatnonzero(truth.masks.sum(axis=1) > 1)
    by_seat = steps[np.argsort(truth.movers[steps], kind="stable")]
    assert np.allclose(choices["advantage"][:, 0], truth.mover_earns[by_seat], atol=1e-4)
