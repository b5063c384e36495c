"""What a learner has seen between two updates, and the parts of it that it learns from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

PRIORITY_FLOOR = 0.25  # Of the mean priority. It bounds the weight of a rarely drawn choice.


class Choices(NamedTuple):
    inputs: Tensor
    choices: Tensor
    log_probs: Tensor
    advantages: Tensor
    weights: Tensor  # They undo the preference with which the rows were drawn.


class Targets(NamedTuple):
    features: Tensor
    returns: Tensor


class Rollout(NamedTuple):
    """One row per position."""

    inputs: Tensor  # For the policy.
    features: Tensor  # For the critic.
    choices: Tensor
    log_probs: Tensor
    advantages: Tensor  # For each seat, from the mover on, as the values are.
    values: Tensor
    free: Tensor  # False where an opening made the move.

    def explained_variance(self) -> Tensor:
        own, values = self.advantages[self.free, 0], self.values[self.free, 0]
        return 1 - own.var() / (own + values).var()

    def minibatches(
        self, size: int, share: float, rng: np.random.Generator
    ) -> Iterator[tuple[Choices, Targets]]:
        """One pass over a share of the rows: for the policy, and for the critic.

        A choice that was certain, or made no difference, teaches the policy nothing, and long
        rounds are full of those. So a share below 1 draws the rows by the size of their gradient.
        """
        own, free = self.advantages[:, :1], self.free[:, None].float()
        own = (own - own[self.free].mean()) / (own[self.free].std() + 1e-8)
        priorities = free
        if share < 1:
            gradients = (own.abs() * (1 - self.log_probs.exp())).clamp(0, 2)
            priorities = free * (gradients + PRIORITY_FLOOR * gradients[self.free].mean() + 1e-6)
        weights = priorities[self.free].mean() / priorities
        choices = self.inputs, self.choices, self.log_probs, own, weights
        targets, count = (self.features, self.advantages + self.values), int(share * len(own)) or 1
        drawn = (torch.split(_draw(each, count, rng), size) for each in (priorities, free))
        for rows, others in zip(*drawn, strict=True):
            yield (
                Choices(*(part.index_select(0, rows) for part in choices)),
                Targets(*(part.index_select(0, others) for part in targets)),
            )


def _draw(priorities: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    """Rows in proportion to their priorities, and with no more repeats than that takes."""
    sums = priorities.cpu().numpy().cumsum(dtype=np.float64)
    rows = sums.searchsorted((np.arange(count) + rng.uniform(0.001, 0.999)) * (sums[-1] / count))
    return torch.from_numpy(rng.permutation(rows)).to(priorities.device)


def generalised_advantages(
    values: Tensor,
    movers: Tensor,
    rewards: Tensor,
    ended: Tensor,
    free: Tensor,
    gae_lambda: float,
    discount: float = 1,
) -> Tensor:
    """Of shape (steps, games, seats), with seats counted from the mover.

    `values` are counted from the mover too, and `rewards` by seat. `values` and `movers` have one
    step more than the others. No credit passes back through a move that was not `free`.
    """
    seats = torch.arange(values.shape[2], device=values.device)
    by_seat = values.gather(2, (seats - movers[..., None]) % len(seats))
    advantages = torch.zeros_like(by_seat)
    for step in reversed(range(len(rewards))):
        future = discount * (by_seat[step + 1] + gae_lambda * advantages[step + 1])
        advantage = rewards[step] + ~ended[step, :, None] * future - by_seat[step]
        advantages[step] = free[step, :, None] * advantage
    return advantages.gather(2, (seats + movers[..., None]) % len(seats))[:-1]
