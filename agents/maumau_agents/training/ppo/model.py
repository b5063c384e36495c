"""An agent file's networks in torch, where they can learn, and the weights that they begin with."""

import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from maumau_env import Batch, as_rules, write_atomically

from ..._util.seeds import derive_seed, fork_rng
from ...players.agent import Floats
from ...players.loading.spec import parse_agent
from ...players.networks.agent_file import AgentFile, network_ends
from ...players.networks.custom import BOT_FILE, CustomNetwork, NetworkCode
from ...players.networks.custom_module import CustomModule, NetworkError
from ...players.networks.encoding import NUM_CHOICES, WholeEncoding
from ...players.networks.sparse import Layers
from ..resolve import load_start
from ..run_dir import RunFolder
from ..settings import TrainSettings
from .perceptron import CPU, TorchPerceptron

Arrays: TypeAlias = dict[str, NDArray[Any]]

NEVER = -1e4  # Added to the logit of an illegal action. Minus infinity would make the entropy NaN.
MAX_EVENTS = 2**29  # Of a custom network's histories in one rollout, at four bytes each.
TRIAL_GAMES, TRIAL_STEPS = 13, 12
OPPONENTS = "opponents"


class Diverged(ValueError):
    """The weights overflowed, or the logits grew so large that a mask no longer rules one out."""

    def __str__(self) -> str:
        return (
            "Training diverged: the network's numbers overflowed. The last checkpoint, if any, is "
            "kept. Try a new run with a lower --learning-rate."
        )


class PerceptronActor:
    """A policy. A row of its inputs begins with the mask, and an illegal action's logit is sunk."""

    history = 0  # The events that it reads.

    def __init__(self, agent: AgentFile, device: torch.device) -> None:
        self.module: nn.Module = TorchPerceptron(agent.networks["policy"]).to(device)
        self._size, self._bfloat16 = agent.encoding.size, has_bfloat16(device)

    def new_inputs(self, features: Tensor) -> Tensor:
        """It shares the critic's features, and leaves out the hidden hands at their end."""
        return features

    def encode(self, inputs: Tensor, states: Floats, batch: Batch) -> None:
        """They have been written, as the features."""

    def logits(self, inputs: Tensor) -> Tensor:
        illegal = 1 - inputs[:, :NUM_CHOICES].float()
        logits = _forward(self.module, inputs[:, : self._size], self._bfloat16)
        return logits.add(illegal, alpha=NEVER)

    def export(self, agent: AgentFile) -> AgentFile:
        policy = export_layers(self.module.children())
        return replace(agent, networks={"policy": policy, **agent.networks})


class CustomActor:
    """A user's module, which reads the whole observation and perhaps a history."""

    def __init__(self, agent: AgentFile, device: torch.device, bfloat16: bool = False) -> None:
        assert agent.custom is not None
        self._custom, self._encoding = agent.custom, WholeEncoding(agent.fields)
        self.module, self._bfloat16 = CustomModule(agent.custom, agent.rules).to(device), bfloat16
        self.history, self._rules, self._device = self.module.history, agent.rules, device

    def new_inputs(self, features: Tensor) -> Tensor:
        width = self._encoding.size + self.history
        return features.new_empty((*features.shape[:2], width), dtype=torch.float32)

    def encode(self, inputs: Tensor, states: Floats, batch: Batch) -> None:
        rows, _ = self._encoding.rows(states, batch.action_masks, batch.recall(None, self.history))
        inputs.copy_(torch.from_numpy(rows))

    def logits(self, inputs: Tensor) -> Tensor:
        return _forward(self.module, inputs, self._bfloat16)

    def export(self, agent: AgentFile) -> AgentFile:
        return replace(agent, custom=replace(self._custom, weights=self.module.weights()))

    def try_out(self) -> None:
        """Play and learn once, on the first positions of some matches."""
        batch, module = Batch(self._rules, TRIAL_GAMES, 0, history=self.history), self.module
        steps = self.new_inputs(torch.empty(TRIAL_STEPS, TRIAL_GAMES, device=self._device))
        for inputs in steps:
            self.encode(inputs, batch.observations, batch)
            batch.step(batch.random_actions())
        with torch.no_grad():
            _forward(module.eval(), steps.flatten(0, 1), self._bfloat16)
        logits = _forward(module.train(), steps.flatten(0, 1), self._bfloat16)
        if not logits.requires_grad:
            raise module.mistake("has nothing to learn: its logits depend on no parameter")
        with module.blamed("failed in the backward pass"):
            torch.autograd.backward(logits.logsumexp(1).mean())
        for name, parameter in module.network.named_parameters():
            if parameter.grad is not None and not parameter.grad.isfinite().all():
                raise module.mistake(f"has NaN or infinity in the gradient of {name}")


def new_actor(agent: AgentFile, device: torch.device) -> PerceptronActor | CustomActor:
    if not agent.custom:
        return PerceptronActor(agent, device)
    if has_bfloat16(device):  # Not every layer can do with it.
        with suppress(NetworkError):
            CustomActor(agent, device, bfloat16=True).try_out()
            return CustomActor(agent, device, bfloat16=True)
    return CustomActor(agent, device)


class ActorCritic(nn.ModuleDict):
    """The policy, a critic that also sees the hidden hands, and perhaps a belief about those.

    The critic values self-play. In a match against one of the `opponents`, further outputs add what
    that one changes. Without them it would take every mover for the learner, who is mostly the
    stronger, and so favour whatever keeps the move. No agent file holds them.
    """

    def __init__(self, agent: AgentFile, device: str, opponents: int = 0) -> None:
        super().__init__()
        self._agent, self.encoding, self.device = agent, agent.encoding, as_device(device)
        self.precision = torch.bfloat16 if has_bfloat16(self.device) else torch.float32
        self.actor = new_actor(agent, self.device)
        # A checkpoint numbers the parameters in this order, in which a custom policy is last.
        self.update({name: TorchPerceptron(layers) for name, layers in agent.networks.items()})
        self["policy"] = self.actor.module
        if opponents:
            zeros = np.zeros_like(np.vstack([agent.networks["critic"][-1][0]] * opponents))
            self[OPPONENTS] = TorchPerceptron([(zeros, zeros[:, 0])])
        self.to(self.device)

    def value(self, features: Tensor, opponents: Tensor) -> Tensor:
        """`opponents` has each row's index of one, or -1."""
        bfloat16, seats = self.precision == torch.bfloat16, self._agent.rules.num_players
        if OPPONENTS not in self:
            return _forward(self["critic"], features, bfloat16)
        outputs = _forward(self["critic"], features, bfloat16, self[OPPONENTS])
        outputs = outputs.reshape(len(outputs), -1, seats)
        met = opponents[:, None] == torch.arange(outputs.shape[1] - 1, device=self.device)
        return outputs[:, 0] + (outputs[:, 1:] * met[..., None]).sum(1)

    def belief_loss(self, features: Tensor) -> Tensor:
        visible, hands = features.tensor_split([self.encoding.size], 1)
        guess = _forward(self["belief"], visible, self.precision == torch.bfloat16)
        return nn.functional.binary_cross_entropy_with_logits(guess, hands.float())

    def agent_file(self) -> AgentFile:
        names = (name for name in self if name not in ("policy", OPPONENTS))
        others = {name: export_layers(self[name].children()) for name in names}
        return self.actor.export(replace(self._agent, networks=others))


def initial_agent(settings: TrainSettings, seed: int) -> AgentFile:
    """The networks of the run's start, and fresh ones for what that lacks."""
    rules, start = as_rules(settings.rules), load_start(settings)
    agent = start or AgentFile(rules, settings.input_fields, {})
    if settings.network or agent.custom:
        agent = _with_custom_network(settings, agent, derive_seed(seed, "network"))
    generator, networks = torch.Generator().manual_seed(derive_seed(seed, "weights")), {}
    widths = {
        "policy": 0 if agent.custom else settings.width,
        "critic": settings.width,
        "belief": settings.belief_width,
    }
    for name, (inputs, outputs) in network_ends(agent.encoding, rules.num_players).items():
        if widths[name]:
            sizes = [inputs, *[widths[name]] * settings.depth, outputs]
            networks[name] = agent.networks.get(name) or _fresh_layers(sizes, generator)
    return AgentFile(rules, agent.fields, networks, settings.sampled, custom=agent.custom)


def _with_custom_network(settings: TrainSettings, start: AgentFile, seed: int) -> AgentFile:
    """A mistake in it shows now, and so does one that only the run's own copy would have."""
    custom, folder = start.custom, RunFolder(settings.out)
    if "policy" in start.networks:
        raise ValueError(f"{settings.start_from} is a perceptron of ours, which no file can take.")
    if settings.network and not (settings.resume and folder.weights.exists()):
        if (spec := parse_agent(settings.network)).kind != "file":
            raise ValueError(f"A network is named as file.py or file.py:Class, not {spec.text!r}.")
        file = folder.code if settings.resume and folder.code.exists() else spec.path
        code = NetworkCode.read(file, spec.attribute)
        custom = replace(custom, code=code) if custom else CustomNetwork(code, {}, seed)
    start = replace(start, custom=custom)
    policy = CustomActor(start, CPU)
    if settings.games * settings.horizon * policy.history > MAX_EVENTS:
        raise ValueError(f"games times horizon times history must be at most {MAX_EVENTS:,}.")
    with fork_rng(seed):  # A lazy layer draws its weights at the first call.
        policy.try_out()
    agent = start if custom and custom.weights else policy.export(start)
    if not settings.resume:
        _check_copy(agent)
    return agent


def _check_copy(agent: AgentFile) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, fork_rng(0):
        for name, content in agent.files().items():
            write_atomically(Path(folder, name), content)
        try:
            CustomActor(AgentFile.load(Path(folder, BOT_FILE)), CPU).try_out()
        except ValueError as error:
            raise ValueError(
                "The trained agent could not be loaded: a run keeps only the network's file and "
                f"the modules beside it, so name any other file by its absolute path. {error}"
            ) from error


def _fresh_layers(sizes: list[int], generator: torch.Generator) -> Layers:
    layers = []
    for depth, (inputs, outputs) in enumerate(pairwise(sizes), start=2):
        gain = 0.01 if depth == len(sizes) else 2**0.5  # At first, all moves are equally likely.
        weight = nn.init.orthogonal_(torch.empty(outputs, inputs), gain, generator)
        layers.append((weight.numpy(), np.zeros(outputs, np.float32)))
    return layers


def _forward(module: nn.Module, inputs: Tensor, bfloat16: bool, *more: nn.Module) -> Tensor:
    with torch.autocast(inputs.device.type, torch.bfloat16, bfloat16):
        outputs: Tensor = module(inputs, *more)
    return outputs.float()


@torch.no_grad()
def ema_update(average: nn.Module, latest: nn.Module, rate: float) -> None:
    for own, goal in zip(average.parameters(), latest.parameters(), strict=True):
        own.lerp_(goal, rate)
    for buffer, newest in zip(average.buffers(), latest.buffers(), strict=True):
        buffer.copy_(newest)


def as_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # torch raises a different class for each kind of device.
        raise ValueError(f"torch cannot use the device {name!r}: {error}") from None
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether half-width products are fast there. The weights keep their full width."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", None)  # Not in every release.
    return bool(device.type == "cpu" and supported and supported())


def export_layers(modules: Iterable[nn.Module]) -> Layers:
    linears = [module for module in modules if isinstance(module, nn.Linear)]
    return [(_array(layer.weight), _array(layer.bias)) for layer in linears]


def save_torch(model: nn.Module, optimiser: torch.optim.Optimizer) -> Arrays:
    arrays = {f"model/{name}": _array(tensor) for name, tensor in model.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        arrays |= {f"optimiser/{index}/{name}": _array(value) for name, value in moments.items()}
    return arrays


def restore_torch(model: nn.Module, optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    # A folder of version 2 has no outputs for the opponents, so they stay at zero.
    weights = {key: own for key, own in model.state_dict().items() if key.startswith(OPPONENTS)}
    state = dict[int, dict[str, torch.Tensor]]()
    for key, array in arrays.items():
        match key.split("/"):
            case "model", name:
                weights[name] = torch.tensor(array)
            case "optimiser", index, name:
                state.setdefault(int(index), {})[name] = torch.tensor(array)
    try:
        model.load_state_dict(weights)
    except RuntimeError:
        raise ValueError("The checkpoint's networks do not fit the run's settings.") from None
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def _array(tensor: torch.Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().copy()
