"""PPO on a `Batch`, learning from every seat at once: for self-play and for best responses.

The critic sees the hidden hands and values the position for all seats, so one chain of advantages
runs through a round whoever moves. The policy sees its observation only.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from maumau_env import as_rules

from ..players.agent_file import AgentFile, Layers, network_ends
from ..players.encoding import NUM_CHOICES, REAL_ACTIONS, Encoding
from ..players.protocol import Agent
from ..seeds import derive_seed
from .learner import Arrays, Diverged, as_device, export_layers, restore_torch, save_torch
from .pool import Pool
from .settings import TrainSettings
from .tables import Tables

NEVER = -1e4  # The logit of an illegal action. Minus infinity would make the entropy NaN.


class Rollout(NamedTuple):
    """One row per choice."""

    features: Tensor
    choices: Tensor
    log_chances: Tensor
    advantages: Tensor
    returns: Tensor  # For each seat, from the mover on.


class BatchPPO:
    def __init__(
        self, settings: TrainSettings, seed: int, opponent: Agent | None, start: AgentFile | None
    ) -> None:
        self.settings, self.rules = settings, as_rules(settings.rules)
        self.device = as_device(settings.device)
        self.generator = torch.Generator(self.device).manual_seed(derive_seed(seed, "choices"))
        fields = start.fields if start else settings.input_fields
        self.encoding = Encoding(self.rules.num_players, fields)
        self.networks = self._make_networks(seed, start.networks if start else {}).to(self.device)
        self.optimiser = torch.optim.Adam(self.networks.parameters(), eps=1e-6, fused=True)
        self.precision = torch.bfloat16 if _has_bfloat16(self.device) else torch.float32

        self.pool = Pool(settings.pool, self.agent_file(), derive_seed(seed, "pool"))
        rival, contested = opponent, settings.games
        if opponent is None:
            rival = self.pool if settings.pool else None
            contested = round(settings.games * settings.pool_share)
        deals = derive_seed(seed, "training deals")
        self.tables = Tables(self.rules, settings.games, deals, settings.reward, rival, contested)

    def _make_networks(self, seed: int, given: Mapping[str, Layers]) -> nn.ModuleDict:
        generator = torch.Generator().manual_seed(derive_seed(seed, "weights"))
        networks, settings = nn.ModuleDict(), self.settings
        for name, (inputs, outputs) in network_ends(self.encoding, self.rules.num_players).items():
            width = settings.belief_width if name == "belief" else settings.width
            if width:
                sizes = [inputs, *[width] * settings.depth, outputs]
                networks[name] = _perceptron(given.get(name) or _fresh_layers(sizes, generator))
        return networks

    def improve(self, progress: float) -> tuple[int, Mapping[str, float]]:
        learning_rate, entropy_bonus = self.settings.schedule(progress)
        self.optimiser.param_groups[0]["lr"] = learning_rate
        self.pool.refresh(progress, self.agent_file)
        rollout = self._roll_out()
        steps = len(rollout.choices)
        for _ in range(self.settings.epochs):
            shuffled = torch.randperm(steps, generator=self.generator, device=self.device)
            for rows in torch.split(shuffled, self.settings.minibatch):
                minibatch = Rollout(*(part.index_select(0, rows) for part in rollout))
                figures = self._descend(minibatch, entropy_bonus)
        return steps, {name: value.item() for name, value in figures.items()}

    @torch.no_grad()
    def _roll_out(self) -> Rollout:
        batch, horizon = self.tables.batch, self.settings.horizon
        shape = horizon + 1, len(batch), self.encoding.full_size
        features = torch.empty(shape, dtype=self.precision, device=self.device)
        values, movers, choices, log_chances, outcomes = [], [], [], [], []
        for step, position in enumerate(features):
            encoded, orders = self.encoding(batch.states(), batch.action_masks)
            position.copy_(torch.from_numpy(encoded).to(self.device))
            values.append(self._ask("critic", position))
            movers.append(batch.current_players)
            if step < horizon:  # The last position only lends its value.
                policy = self._policy(position)
                noise = (
                    torch.empty_like(policy).uniform_(generator=self.generator).log().neg().log()
                )
                choices.append((policy - noise).argmax(1, keepdim=True))
                if not position.gather(1, choices[-1]).all():  # Features begin with the mask.
                    raise Diverged
                log_chances.append(policy.gather(1, choices[-1]))
                outcomes.append(self.tables.play(REAL_ACTIONS[orders, choices[-1].cpu()[:, 0]]))
        rewards, ended = (self._stack(part) for part in zip(*outcomes, strict=True))
        gains = advantages(
            torch.stack(values), self._stack(movers), rewards, ended, self.settings.gae_lambda
        ).flatten(0, 1)
        own = gains[:, :1]
        return Rollout(
            features[:-1].flatten(0, 1),
            torch.cat(choices),
            torch.cat(log_chances),
            (own - own.mean()) / (own.std() + 1e-8),
            gains + torch.cat(values[:-1]),
        )

    def _stack(self, arrays: Sequence[NDArray[Any]]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self.device)

    def _descend(self, batch: Rollout, entropy_bonus: float) -> dict[str, Tensor]:
        policy, clip = self._policy(batch.features), self.settings.clip
        ratio = (policy.gather(1, batch.choices) - batch.log_chances).exp()
        gain = torch.min(
            ratio * batch.advantages, ratio.clamp(1 - clip, 1 + clip) * batch.advantages
        )
        entropy = -(policy.softmax(1) * policy).sum(1).mean()
        losses = {
            "policy_loss": -gain.mean() - entropy_bonus * entropy,
            "value_loss": (self._ask("critic", batch.features) - batch.returns).square().mean() / 2,
        }
        if "belief" in self.networks:
            guess, hands = (
                self._ask("belief", batch.features),
                batch.features[:, self.encoding.size :],
            )
            losses["belief_loss"] = nn.functional.binary_cross_entropy_with_logits(
                guess, hands.float()
            )
        self.optimiser.zero_grad()
        torch.autograd.backward(list(losses.values()))
        nn.utils.clip_grad_norm_(self.networks.parameters(), 0.5, foreach=True)
        self.optimiser.step()
        return {"entropy": entropy, **losses}

    def _ask(self, name: str, features: Tensor) -> Tensor:
        seen = features if name == "critic" else features[:, : self.encoding.size]
        with torch.autocast(self.device.type, torch.bfloat16, self.precision == torch.bfloat16):
            outputs: Tensor = self.networks[name](seen)
        return outputs.float()

    def _policy(self, features: Tensor) -> Tensor:
        illegal = features[:, :NUM_CHOICES] == 0
        return self._ask("policy", features).masked_fill(illegal, NEVER).log_softmax(1)

    def agent_file(self) -> AgentFile:
        networks = {name: export_layers(net.children()) for name, net in self.networks.items()}
        return AgentFile(self.rules, self.encoding.fields, networks, self.settings.sampled)

    def save(self) -> Arrays:
        return save_torch(self.networks, self.optimiser) | self.pool.save()

    def restore(self, arrays: Arrays) -> None:
        restore_torch(self.networks, self.optimiser, arrays)
        self.pool.restore(arrays)


def advantages(
    values: Tensor, movers: Tensor, rewards: Tensor, ended: Tensor, gae_lambda: float
) -> Tensor:
    """Generalised advantages of shape (steps, games, seats), with seats counted from the mover.

    `values` are counted from the mover too, and `rewards` by seat. `values` and `movers` have one
    step more than the others.
    """
    seats = torch.arange(values.shape[2], device=values.device)
    by_seat = values.gather(2, (seats - movers[..., None]) % len(seats))
    gains = torch.zeros_like(by_seat)
    for step in reversed(range(len(rewards))):
        future = by_seat[step + 1] + gae_lambda * gains[step + 1]
        gains[step] = rewards[step] + ~ended[step, :, None] * future - by_seat[step]
    return gains.gather(2, (seats + movers[..., None]) % len(seats))[:-1]


def _fresh_layers(sizes: list[int], generator: torch.Generator) -> Layers:
    layers = []
    for depth, (inputs, outputs) in enumerate(pairwise(sizes), start=2):
        gain = 0.01 if depth == len(sizes) else 2**0.5  # At first, all moves are equally likely.
        weight = nn.init.orthogonal_(torch.empty(outputs, inputs), gain, generator)
        layers.append((weight.numpy(), np.zeros(outputs, np.float32)))
    return layers


def _perceptron(layers: Layers) -> nn.Sequential:
    modules: list[nn.Module] = []
    for weight, bias in layers:
        linear = nn.Linear(weight.shape[1], weight.shape[0], device="meta")  # Draws no numbers.
        linear.weight, linear.bias = (
            nn.Parameter(torch.tensor(weight)),
            nn.Parameter(torch.tensor(bias)),
        )
        modules += [linear, nn.ReLU(inplace=True)]
    return nn.Sequential(*modules[:-1])


def _has_bfloat16(device: torch.device) -> bool:
    """Whether half-width products are fast there. The weights keep their full width."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", None)  # Not in every release.
    return bool(device.type == "cpu" and supported and supported())
