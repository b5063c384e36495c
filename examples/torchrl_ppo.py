"""Self-play PPO with TorchRL, through its PettingZoo wrapper."""

import math

import torch
from harness import BestMove, parse_flags, report
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from maumau_env import NUM_ACTIONS, OBSERVATION_SIZE, maumau_v0

FRAMES, EPOCHS, MINIBATCH = 2000, 4, 250
SEEN = ("observation", "observation")


def make_env(seed, **options):
    """All the seats in one group, so that each tensor has a row for every seat at every step."""
    env = maumau_v0.env(reward="points", on_illegal="raise", **options)
    groups = {"seats": env.possible_agents}
    return PettingZooWrapper(env, use_mask=True, group_map=groups, seed=seed)


def choices_of(frames, advantage):
    """The movers' steps, with advantages that include what was paid while they waited."""
    by_seat = frames["seats"].set("next", frames["next", "seats"]).transpose(0, 1)
    advantage(by_seat)  # Before the rows are picked: a waiting seat's row holds its rewards.
    return by_seat[by_seat["mask"] & (by_seat["action_mask"].sum(-1) > 1)]


def main():
    flags = parse_flags(__doc__, steps=60_000)
    policy, value = (MLP(OBSERVATION_SIZE, size, num_cells=[128]) for size in (NUM_ACTIONS, 1))

    def make_actor(*group):
        return ProbabilisticActor(
            TensorDictModule(policy, [(*group, *SEEN)], [(*group, "logits")]),
            in_keys={"logits": (*group, "logits"), "mask": (*group, "action_mask")},
            out_keys=[(*group, "action")],
            distribution_class=MaskedCategorical,
            return_log_prob=True,
            log_prob_key=(*group, "action_log_prob"),
        )

    critic = TensorDictModule(value, [SEEN], ["state_value"])
    advantage = GAE(gamma=0.97, lmbda=0.9, value_network=critic)
    ppo = ClipPPOLoss(make_actor(), critic, entropy_coeff=0.01, normalize_advantage=True)
    optimizer = torch.optim.Adam(ppo.parameters(), 1e-3)
    collector = Collector(
        make_env(flags.seed),
        make_actor("seats"),
        auto_register_policy_transforms=False,
        frames_per_batch=FRAMES,
        total_frames=math.ceil(flags.steps / FRAMES) * FRAMES,
    )

    report("before", BestMove(policy), flags)
    for update, frames in enumerate(collector, 1):
        choices = choices_of(frames, advantage)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(choices)).tensor_split(len(choices) // MINIBATCH):
                losses = ppo(choices[rows])
                loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        print(f"{update * FRAMES} steps", flush=True)
    collector.shutdown()
    report("after", BestMove(policy), flags)


if __name__ == "__main__":
    main()
