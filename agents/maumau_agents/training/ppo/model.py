"""An agent file's perceptrons in torch, where they can learn."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from maumau_env import Batch, as_rules

from ...players.agent import Floats
from ...players.networks.agent_file import AgentFile, Layers, network_ends
from ...players.networks.custom.stored import OwnAgentFile
from ...players.networks.encoding import NUM_CHOICES
from ..learner import Diverged, export_layers
from ..settings import TrainSettings

NEVER = -1e4  # Added to the logit of an illegal action. Minus infinity would make the entropy NaN.


class Networks(nn.ModuleDict):
    """The critic reads `features`, and the policy `inputs`. For ours they are the same."""

    history = 0  # The events that the policy reads.

    def __init__(self, agent: AgentFile, device: torch.device) -> None:
        super().__init__({name: _perceptron(layers) for name, layers in agent.networks.items()})
        self.rules, self.encoding, self.device = agent.rules, agent.encoding, device
        self.precision = torch.bfloat16 if _has_bfloat16(device) else torch.float32
        self.to(device)

    def room_for_inputs(self, features: Tensor) -> Tensor:
        return features

    def encode_inputs(self, inputs: Tensor, states: Floats, batch: Batch) -> None:
        """They have been written, as the features."""

    def halving(self, wanted: bool) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, wanted)

    def ask(self, name: str, features: Tensor) -> Tensor:
        """Only the critic reads the hidden hands, with which the features end."""
        seen = features if name == "critic" else features[:, : self.encoding.size]
        with self.halving(self.precision == torch.bfloat16):
            outputs: Tensor = self[name](seen)
        return outputs.float()

    def logits(self, inputs: Tensor) -> Tensor:
        illegal = 1 - inputs[:, :NUM_CHOICES].float()  # They begin with the mask.
        return self.ask("policy", inputs).add(illegal, alpha=NEVER)

    def sample(self, inputs: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """A column of choices, and one of their log-probabilities."""
        probabilities = self.logits(inputs).softmax(1)
        sums = probabilities.cumsum(1)
        uniforms = 1 - torch.rand(len(sums), 1, generator=generator, device=self.device)
        choices = torch.searchsorted(sums, uniforms * sums[:, -1:])
        if sums[:, -1].isnan().any() or not inputs.gather(1, choices).all():
            raise Diverged
        return choices, probabilities.gather(1, choices).log()

    def frozen(self) -> Self:
        """A copy of the policy alone, which does not learn."""
        return type(self)(policy_of(self.agent_file(True)), self.device).requires_grad_(False)

    @torch.no_grad()
    def approach(self, other: "Networks", pace: float) -> None:
        for own, goal in zip(
            self["policy"].parameters(), other["policy"].parameters(), strict=True
        ):
            own.lerp_(goal, pace)
        for buffer, latest in zip(self["policy"].buffers(), other["policy"].buffers(), strict=True):
            buffer.copy_(latest)

    def agent_file(self, sampled: bool) -> AgentFile:
        return AgentFile(self.rules, self.encoding.fields, self.perceptrons(self), sampled)

    def perceptrons(self, names: Iterable[str]) -> dict[str, Layers]:
        return {name: export_layers(self[name].children()) for name in names}


def completed(settings: TrainSettings, seed: int, start: AgentFile | None) -> AgentFile:
    """The networks of `start`, and fresh ones for what it lacks."""
    rules, generator = as_rules(settings.rules), torch.Generator().manual_seed(seed)
    agent = replace(start, rules=rules) if start else AgentFile(rules, settings.input_fields, {})
    widths = {
        "policy": 0 if isinstance(agent, OwnAgentFile) else settings.width,
        "critic": settings.width,
        "belief": settings.belief_width,
    }
    networks = {}
    for name, (inputs, outputs) in network_ends(agent.encoding, rules.num_players).items():
        if widths[name]:
            sizes = [inputs, *[widths[name]] * settings.depth, outputs]
            networks[name] = agent.networks.get(name) or _fresh_layers(sizes, generator)
    return replace(agent, networks=networks)


def policy_of(agent: AgentFile) -> AgentFile:
    """As an opponent in training needs it: without the other networks, and drawing its moves."""
    policy = {name: layers for name, layers in agent.networks.items() if name == "policy"}
    return replace(agent, networks=policy, sampled=True)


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
