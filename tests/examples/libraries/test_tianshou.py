import numpy as np
import pytest
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOnPolicyAlgorithm
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net
from tianshou.utils.net.discrete import DiscreteActor

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, IllegalAction


@pytest.fixture
def example(examples_on_path):
    import tianshou_ppo

    torch.manual_seed(0)
    return tianshou_ppo


@pytest.fixture
def env(example):
    env = example.make_env()
    env.seed(0)
    return env


def plain_sums(example, env, kind):
    """An algorithm whose advantages are plain sums of rewards."""
    algorithm = example.make_algorithm(env.action_space, kind, gamma=1, gae_lambda=1)
    for parameter in algorithm.critic.parameters():
        torch.nn.init.zeros_(parameter)
    return algorithm


def play_match(algorithm, env):
    """The match, and what the algorithm would learn from."""
    buffer = VectorReplayBuffer(20_000, 1)
    collector = Collector(algorithm, DummyVectorEnv([lambda: env]), buffer)
    collector.reset()
    game = env.env.game
    collector.collect(n_episode=1)
    return game, buffer


def preprocess(algorithm, buffer):
    batch, indices = buffer.sample(0)
    return algorithm._preprocess_batch(batch, buffer, indices)


def test_the_example_learns(check_learning):
    check_learning("tianshou_ppo", steps=40_000)


def test_the_wrapper_keeps_every_mask_and_reward(example, env, replay):
    game, buffer = play_match(plain_sums(example, env, PPO), env)
    steps, truth = buffer.sample(0)[0], replay(game)
    assert np.array_equal(steps.obs.mask, truth.masks)
    assert np.allclose(steps.rew, truth.rewards)
    assert steps.terminated[-1]


def test_tianshous_own_actor_ignores_the_mask(env):
    body = Net(state_shape=OBSERVATION_SIZE, hidden_sizes=[8])
    body.register_forward_pre_hook(lambda _, inputs: (inputs[0].obs, *inputs[1:]))
    actor = DiscreteActor(preprocess_net=body, action_shape=NUM_ACTIONS, softmax_output=False)
    with pytest.raises(IllegalAction):
        play_match(DiscreteActorPolicy(actor=actor, action_space=env.action_space), env)


def test_tianshous_multi_agent_ppo_drops_what_a_seat_earns_on_the_others_move(example, env, replay):
    players = [plain_sums(example, env, PPO) for _ in range(2)]
    algorithm = MultiAgentOnPolicyAlgorithm(algorithms=players, env=env)
    game, buffer = play_match(algorithm, env)
    batches, truth = preprocess(algorithm, buffer), replay(game)
    returns = [batches[agent].returns[0].item() for agent in env.agents]
    assert np.allclose(returns, (truth.rewards * truth.own_steps).sum(axis=0), atol=1e-5)
    assert not np.allclose(returns, truth.rewards.sum(axis=0), atol=0.01)


def test_the_example_credits_each_step_with_all_that_its_seat_earns_later(example, env, replay):
    algorithm = plain_sums(example, env, example.SelfPlayPPO)
    game, buffer = play_match(algorithm, env)
    assert np.allclose(preprocess(algorithm, buffer).adv, replay(game).mover_earns, atol=1e-5)
