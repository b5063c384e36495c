"""The agent file: safetensors weights, and a JSON header that says how to use them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from maumau_env import NUM_CARDS, OBSERVATION_VERSION, Rules

from ..user_code import read_source
from .custom import CODE_FILE, WEIGHTS_FILE, CustomNetwork, NetworkCode
from .encoding import NUM_CHOICES, Encoding
from .sparse import Layers, Perceptron

AGENT_FILE_NAME = "agent.safetensors"
HEADER, CUSTOM_HEADER = "maumau_agent", "maumau_network"  # Keys in the metadata.
FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20
RULING = ("max_round_turns", "free_stocks", "max_redeals")  # On a round that nobody ends.

# What this release can run. The header states it, so a file that needs more is refused by name.
_USAGE = {
    "format_version": FORMAT_VERSION,
    "observation_version": OBSERVATION_VERSION,
    "suits": "canonical",
    "calls": "by rule",
}


@dataclass(frozen=True, eq=False)
class AgentFile:
    """`networks` may hold a "critic" and a "belief", and holds the "policy" unless it is custom."""

    rules: Rules  # Those it was trained under.
    fields: tuple[str, ...]
    networks: Mapping[str, Layers]
    sampled: bool = False  # Draws its moves from the policy instead of taking the best.
    custom: CustomNetwork | None = None
    builtin: bool = False
    minds_ruling: bool = False  # Its play depends on how a round that nobody ends is ruled.
    stored_rules: Mapping[str, Any] | None = None  # As its header had them, which its hash covers.

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(self.rules.num_players, self.fields)

    @cached_property
    def perceptrons(self) -> dict[str, Perceptron]:
        return {name: Perceptron(layers) for name, layers in self.networks.items()}

    @property
    def is_storable(self) -> bool:
        """Whether float16 holds our weights. A custom network may have infinities, as in a mask."""
        ours = (array for layers in self.networks.values() for layer in layers for array in layer)
        custom = self.custom.weights.values() if self.custom else ()
        fits = all(np.abs(array).max() <= np.finfo(np.float16).max for array in ours)
        return fits and not any(np.isnan(array).any() for array in custom)

    def unfamiliar(self, rules: Rules) -> tuple[str, ...]:
        """The fields that differ from its own rules, and that matter to it."""
        return differences(rules, self.rules, self.minds_ruling)

    @property
    def file_name(self) -> str:
        return WEIGHTS_FILE if self.custom else AGENT_FILE_NAME

    def files(self) -> dict[str, bytes]:
        """All that a run's folder needs for this agent, by name, with the weights last."""
        code = self.custom.code.files() if self.custom else {}
        return code | {self.file_name: self.to_bytes()}

    def to_bytes(self) -> bytes:
        stored = self.stored_rules
        unchanged = stored is not None and Rules.from_dict(stored) == self.rules
        header = _USAGE | {
            "moves": "sampled" if self.sampled else "best",
            "fields": self.fields,
            "rules": stored if unchanged else self.rules.to_dict(),
        }
        tensors: dict[str, NDArray[Any]] = {
            f"{name}.{depth}.{part}": np.ascontiguousarray(array, np.float16)
            for name, layers in self.networks.items()
            for depth, layer in enumerate(layers)
            for part, array in zip(("weight", "bias"), layer, strict=True)
        }
        if self.custom:
            header |= {"class": self.custom.code.name, "seed": self.custom.seed}
            tensors |= {f"policy.{name}": array for name, array in self.custom.weights.items()}
        kind = CUSTOM_HEADER if self.custom else HEADER
        return safetensors.numpy.save(tensors, {kind: json.dumps(header)})

    @staticmethod
    def load(path: Path) -> "AgentFile":
        """From an agent file, a run's folder or a custom network's agent.py. This runs nothing."""
        if path.is_dir():
            path /= WEIGHTS_FILE if (path / WEIGHTS_FILE).exists() else AGENT_FILE_NAME
        elif path.suffix.lower() == ".py":
            path = path.with_name(WEIGHTS_FILE)
        code = NetworkCode.read(path.with_name(CODE_FILE)) if path.name == WEIGHTS_FILE else None
        return AgentFile.from_bytes(read_source(path, MAX_BYTES), str(path), code)

    def read_alike(self, data: bytes, source: str) -> "AgentFile":
        """Another agent of the same run."""
        return self.from_bytes(data, source, self.custom.code if self.custom else None)

    @staticmethod
    def from_bytes(data: bytes, source: str, code: NetworkCode | None = None) -> "AgentFile":
        """Read and check a file. `source` names it in an error. A custom network needs `code`."""
        try:
            return _from_contents(*unpack(data, CUSTOM_HEADER if code else HEADER), code)
        except KeyError as error:
            raise ValueError(f"{source} is no usable agent file: it lacks {error}.") from None
        except (TypeError, ValueError) as error:
            reason = str(error).rstrip(".")
            raise ValueError(f"{source} is no usable agent file: {reason}.") from None


def _from_contents(
    tensors: dict[str, NDArray[Any]], header: Any, code: NetworkCode | None
) -> AgentFile:
    for key, known in _USAGE.items():
        if header[key] != known:
            raise ValueError(f"its {key} is {header[key]!r}; this release reads {known!r}")
    if header["moves"] not in ("best", "sampled"):
        raise ValueError(f"its moves are {header['moves']!r}, not 'best' or 'sampled'")
    names, custom = {"policy", *(key.partition(".")[0] for key in tensors)}, None
    if code:
        names.remove("policy")
        if code.name != header["class"]:  # Otherwise keep the class that it may have loaded.
            code = replace(code, name=str(header["class"]))
        weights = {
            key.removeprefix("policy."): array
            for key, array in tensors.items()
            if key.startswith("policy.")
        }
        if not weights:
            raise ValueError("it holds no weights of a policy")
        custom = CustomNetwork(code, weights, int(header["seed"]))
    agent = AgentFile(
        Rules.from_dict(header["rules"]),
        tuple(header["fields"]),
        {name: _layers(tensors, name) for name in sorted(names)},
        header["moves"] == "sampled",
        custom,
        stored_rules=header["rules"],
    )
    _check_networks(agent)
    return agent


def _check_networks(agent: AgentFile) -> None:
    ends = network_ends(agent.encoding, agent.rules.num_players)
    for name, layers in agent.networks.items():
        if name not in ends:
            raise ValueError(f"it holds an unknown network {name!r}")
        width, outputs = ends[name]
        for weight, bias in layers:
            if bias.ndim != 1 or weight.shape != (len(bias), width):
                raise ValueError(f"the layers of its {name} do not fit together")
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise ValueError(f"its {name} has weights that are not finite")
            width = len(bias)
        if width != outputs:
            raise ValueError(f"its {name} has {width} outputs, not {outputs}")


def differences(rules: Rules, other: Rules, ruling: bool = False) -> tuple[str, ...]:
    """The fields that differ, but for who makes the calls and, unless asked, `RULING`."""
    ignored = ("auto_calls",) if ruling else ("auto_calls", *RULING)
    return tuple(name for name in rules.changes(other) if name not in ignored)


def network_ends(encoding: Encoding, num_players: int) -> dict[str, tuple[int, int]]:
    """The number of inputs and outputs of each kind of network."""
    return {
        "policy": (encoding.size, NUM_CHOICES),
        "critic": (encoding.full_size, num_players),  # This round's worth, from the mover on.
        "belief": (encoding.size, NUM_CARDS * (num_players - 1)),  # Logits of the other hands.
    }


def _layers(tensors: Mapping[str, NDArray[Any]], name: str) -> Layers:
    depth = max(1, sum(key.startswith(f"{name}.") for key in tensors) // 2)
    return [
        (
            tensors[f"{name}.{layer}.weight"].astype(np.float32),
            tensors[f"{name}.{layer}.bias"].astype(np.float32),
        )
        for layer in range(depth)
    ]


def unpack(data: bytes, kind: str) -> tuple[dict[str, NDArray[Any]], Any]:
    """The tensors of a safetensors file, and the JSON in its metadata under `kind`."""
    try:
        tensors = safetensors.numpy.load(data)
    except SafetensorError as error:
        raise ValueError(f"it is damaged, or no safetensors file ({error})") from None
    except KeyError as error:  # A number type that NumPy lacks, such as BF16.
        raise ValueError(f"it holds weights of another kind, in {error}") from None
    # The library reads metadata from paths only. It has just checked this header.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    metadata = header.get("__metadata__") or {}
    if kind not in metadata:
        raise ValueError(f"it holds weights of another kind, with no {kind} header")
    return tensors, json.loads(metadata[kind])
