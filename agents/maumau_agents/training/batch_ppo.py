"""PPO on a `Batch`, learning from every seat at once: for self-play and for best responses.

The critic sees the hidden hands and values the position for all seats, so one chain of advantages
runs through a round whoever moves. The policy sees its observation only.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..players.agent_file import AgentFile
from ..players.encoding import REAL_ACTIONS
from ..players.protocol import Agent
from ..seeds import derive_seed
from .learner import Arrays, Figures, as_device, restore_torch, save_torch
from .matches import Matches
from .networks import Networks
from .rivals import Rivals
from .settings import TrainSettings


class Rollout(NamedTuple):
    """One row per choice."""

    features: Tensor
    choices: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor  # For each seat, from the mover on.


class BatchPPO:
    def __init__(
        self, settings: TrainSettings, seed: int, named: Sequence[Agent], start: AgentFile | None
    ) -> None:
        self.settings, self.device = settings, as_device(settings.device)
        self.generator = torch.Generator(self.device).manual_seed(derive_seed(seed, "choices"))
        self.networks = Networks.new(settings, derive_seed(seed, "weights"), start, self.device)
        self.optimiser = torch.optim.Adam(self.networks.parameters(), eps=1e-6, fused=True)
        self.rivals = Rivals(settings, named, self.networks, derive_seed(seed, "pool"))
        self.matches = Matches(settings, self.rivals, derive_seed(seed, "training deals"))

    def improve(self, progress: float) -> tuple[int, Figures]:
        learning_rate, entropy_bonus = self.settings.schedule(progress)
        self.optimiser.param_groups[0]["lr"] = learning_rate
        # Past selves join at even intervals, so the pool spans the whole run.
        if len(self.rivals.pool) < int(progress * (self.settings.pool + 1)):
            self.rivals.admit(self.agent_file())
        rollout, explained_variance = self._roll_out()
        steps, logged = len(rollout.choices), []
        for _ in range(self.settings.epochs):
            shuffled = torch.randperm(steps, generator=self.generator, device=self.device)
            for rows in torch.split(shuffled, self.settings.minibatch):
                minibatch = Rollout(*(part.index_select(0, rows) for part in rollout))
                logged.append(self._descend(minibatch, entropy_bonus))
        means = {name: torch.stack([each[name] for each in logged]).mean() for name in logged[0]}
        means["explained_variance"] = explained_variance
        return steps, {name: mean.item() for name, mean in means.items()}

    @torch.no_grad()
    def _roll_out(self) -> tuple[Rollout, Tensor]:
        """The choices, and the share of their returns' variance that the critic explained."""
        batch, horizon, networks = self.matches.batch, self.settings.horizon, self.networks
        shape = horizon + 1, len(batch), networks.encoding.full_size
        features = torch.empty(shape, dtype=networks.precision, device=self.device)
        values, movers, samples, outcomes = [], [], [], []
        for step, position in enumerate(features):
            encoded, orders = networks.encoding(batch.states(), batch.action_masks)
            position.copy_(torch.from_numpy(encoded))
            values.append(networks.ask("critic", position))
            movers.append(batch.current_players)
            if step < horizon:  # The last position only lends its value.
                samples.append(networks.sample(position, self.generator))
                choices = samples[-1][0].cpu().numpy()[:, 0]
                outcomes.append(self.matches.step(REAL_ACTIONS[orders, choices]))
        seats, rewards, ended = (
            torch.from_numpy(np.stack(part)).to(self.device)
            for part in (movers, *zip(*outcomes, strict=True))
        )
        advantages = generalised_advantages(
            torch.stack(values), seats, rewards, ended, self.settings.gae_lambda
        ).flatten(0, 1)
        own, returns = advantages[:, :1], advantages + torch.cat(values[:-1])
        chosen, log_probs = map(torch.cat, zip(*samples, strict=True))
        normalised = (own - own.mean()) / (own.std() + 1e-8)
        rollout = Rollout(features[:-1].flatten(0, 1), chosen, log_probs, normalised, returns)
        return rollout, 1 - own.var() / returns[:, 0].var()

    def _descend(self, batch: Rollout, entropy_bonus: float) -> dict[str, Tensor]:
        networks, clip = self.networks, self.settings.clip
        log_probs = networks.logits(batch.features).log_softmax(1)
        log_ratio = log_probs.gather(1, batch.choices) - batch.log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        surrogate = torch.min(ratio * batch.advantages, clipped * batch.advantages)
        entropy = -(log_probs.softmax(1) * log_probs).sum(1).mean()
        errors = networks.ask("critic", batch.features) - batch.returns
        losses = {
            "policy_loss": -surrogate.mean() - entropy_bonus * entropy,
            "value_loss": errors.square().mean() / 2,
        }
        if "belief" in networks:
            hands = batch.features[:, networks.encoding.size :].float()
            guess = networks.ask("belief", batch.features)
            losses["belief_loss"] = nn.functional.binary_cross_entropy_with_logits(guess, hands)
        self.optimiser.zero_grad()
        torch.autograd.backward(list(losses.values()))
        nn.utils.clip_grad_norm_(networks.parameters(), 0.5, foreach=True)
        self.optimiser.step()
        figures = losses | {
            "entropy": entropy,
            "approx_kl": (ratio - 1 - log_ratio).mean(),
            "clip_fraction": (ratio != clipped).float().mean(),
        }
        return {name: value.detach() for name, value in figures.items()}

    def agent_file(self) -> AgentFile:
        return self.networks.agent_file(self.settings.sampled)

    def save(self) -> Arrays:
        return save_torch(self.networks, self.optimiser) | self.rivals.save()

    def restore(self, arrays: Arrays) -> None:
        restore_torch(self.networks, self.optimiser, arrays)
        self.rivals.restore(arrays)


def generalised_advantages(
    values: Tensor, movers: Tensor, rewards: Tensor, ended: Tensor, gae_lambda: float
) -> Tensor:
    """Of shape (steps, games, seats), with seats counted from the mover.

    `values` are counted from the mover too, and `rewards` by seat. `values` and `movers` have one
    step more than the others.
    """
    seats = torch.arange(values.shape[2], device=values.device)
    by_seat = values.gather(2, (seats - movers[..., None]) % len(seats))
    advantages = torch.zeros_like(by_seat)
    for step in reversed(range(len(rewards))):
        future = by_seat[step + 1] + gae_lambda * advantages[step + 1]
        advantages[step] = rewards[step] + ~ended[step, :, None] * future - by_seat[step]
    return advantages.gather(2, (seats + movers[..., None]) % len(seats))[:-1]
