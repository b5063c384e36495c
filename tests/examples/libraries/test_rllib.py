"""RLlib's wrapper, env runner and learner. Ray itself is never started."""

import os
import socket

import numpy as np
import pytest

from maumau_env import IllegalAction, maumau_v0


@pytest.fixture(autouse=True)
def example(examples_on_path):
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"] or os.environ.get("RAY_ENABLE_AUTO_CONNECT") != "0":
        pytest.fail("Use `make test-integrations`: it cuts off the network and Ray's auto-start.")
    import ray
    import rllib_ppo

    yield rllib_ppo
    assert not ray.is_initialized()


def test_the_example_learns(check_learning):
    check_learning("rllib_ppo", steps=20_000)


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("fragment", [7, 500])
def test_the_env_runner_keeps_every_mask_and_reward(example, replay, players, fragment):
    config = example.make_config(seed=0).env_runners(num_envs_per_env_runner=1)
    config.env_config.update(num_players=players, max_round_turns=20)
    runner = example.MultiAgentEnvRunner(config)
    pieces = runner.sample(num_timesteps=1)
    game = runner.env.envs[0].unwrapped.env.game
    while not any(piece.is_done for piece in pieces):
        pieces += runner.sample(num_timesteps=fragment)
    truth = replay(game)
    for seat in range(players):
        sides = [p.agent_episodes.get(f"player_{seat}") for p in pieces if p.id_ == pieces[0].id_]
        sides = [side for side in sides if side is not None and len(side)]
        masks = np.concatenate([side.get_observations()["action_mask"][:-1] for side in sides])
        rewards = np.concatenate([side.get_rewards() for side in sides])
        own = np.flatnonzero(truth.movers == seat)
        assert np.array_equal(masks, truth.masks[own])
        assert np.allclose(rewards, np.add.reduceat(truth.rewards[:, seat], own), atol=1e-5)
        assert sides[-1].is_terminated


def test_rllibs_env_check_ignores_the_mask(example):
    from ray.rllib.utils.pre_checks.env import check_multiagent_environments

    env = example.PettingZooEnv(maumau_v0.env(on_illegal="raise"))
    with pytest.raises(Exception) as caught:
        for _ in range(50):
            check_multiagent_environments(env)
    assert isinstance(caught.value.__cause__ or caught.value, IllegalAction)


def test_rllibs_own_masking_module_expects_another_key(example):
    from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule

    env = maumau_v0.env()
    with pytest.raises(KeyError, match="observations"):
        ActionMaskingTorchRLModule(
            observation_space=env.observation_space("player_0"),
            action_space=env.action_space("player_0"),
        )
