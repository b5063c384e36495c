"""Two-player self-play PPO with Tianshou, through its PettingZoo wrapper."""

import logging

import numpy as np
import torch
from harness import BestMove, parse_flags, report
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OnPolicyTrainerParams
from tianshou.utils.net.common import MLP

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, maumau_v0

ENVS, FRAMES = 64, 8192


def make_env():
    return PettingZooEnv(maumau_v0.env(reward="points", on_illegal="raise"))


def side(obs):
    """+1 where player_0 is to move, else -1: with two players, one's gain is the other's loss."""
    return torch.as_tensor(np.where(obs.agent_id == "player_0", 1, -1))


class Actor(MLP):
    """Applies the mask, which Tianshou's PPO leaves to the network."""

    def logits(self, observations):
        return super().forward(observations)

    def forward(self, obs, state=None, info=None):
        return self.logits(obs.obs).masked_fill(torch.as_tensor(~obs.mask), -1e9), state


class Critic(MLP):
    """What the position is worth to player_0."""

    def forward(self, obs):
        return super().forward(obs.obs).flatten() * side(obs)


class SelfPlayPPO(PPO):
    """Sums the returns over both players' steps, from player_0's side.

    Tianshou's MultiAgentOnPolicyAlgorithm gives a player only the rewards of its own steps. Most
    rounds end on the winner's move, so there a loser would seldom hear of its loss.
    """

    def _preprocess_batch(self, batch, buffer, indices):
        batch.rew = batch.rew[:, 0]
        batch = super()._preprocess_batch(batch, buffer, indices)
        batch.adv *= side(batch.obs)
        return batch


def make_algorithm(action_space, kind=SelfPlayPPO, **settings):
    actor = Actor(input_dim=OBSERVATION_SIZE, output_dim=NUM_ACTIONS, hidden_sizes=[128])
    return kind(
        policy=DiscreteActorPolicy(actor=actor, action_space=action_space),
        critic=Critic(input_dim=OBSERVATION_SIZE, output_dim=1, hidden_sizes=[128]),
        optim=AdamOptimizerFactory(lr=1e-3),
        max_batchsize=FRAMES,
        **settings,
    )


def main():
    flags = parse_flags(__doc__, steps=600_000)
    np.random.seed(flags.seed)  # noqa: NPY002, for Tianshou shuffles with the global generator.
    logging.getLogger("tianshou.data.stats").setLevel("ERROR")  # It warns of a reward per seat.
    envs = DummyVectorEnv([make_env] * ENVS)
    envs.seed(flags.seed * ENVS)
    algorithm = make_algorithm(envs.action_space[0], gamma=0.97, gae_lambda=0.9, ent_coef=0.01)
    training = OnPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, VectorReplayBuffer(FRAMES, ENVS)),
        max_epochs=1,
        epoch_num_steps=flags.steps,
        collection_step_num_env_steps=FRAMES,
        update_step_num_repetitions=2,
        batch_size=512,
        verbose=False,
    )
    player = BestMove(algorithm.policy.actor.logits)
    report("before", player, flags)
    algorithm.run_training(training)
    report("after", player, flags)


if __name__ == "__main__":
    main()
