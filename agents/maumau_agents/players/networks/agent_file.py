"""The agent file: safetensors weights, and a JSON header that says how to use them."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from maumau_env import NUM_CARDS, OBSERVATION_VERSION, Rules

from ..agent import Floats
from .encoding import NUM_CHOICES, Encoding

AGENT_FILE_NAME = "agent.safetensors"
FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20
RULING = ("max_round_turns", "free_stocks", "max_redeals")  # On a round that nobody ends.

# A perceptron with ReLU between its layers. A layer is a weight (outputs, inputs) and a bias.
Layers: TypeAlias = Sequence[tuple[Floats, Floats]]

# What this release can run. The header states it, so a file that needs more is refused by name.
_USAGE = {
    "format_version": FORMAT_VERSION,
    "observation_version": OBSERVATION_VERSION,
    "suits": "canonical",
    "calls": "by rule",
}


@dataclass(frozen=True, eq=False)
class AgentFile:
    """`networks` holds a "policy", and may hold a "critic" and a "belief"."""

    KIND: ClassVar[str] = "maumau_agent"  # The name of its header.

    rules: Rules  # Those it was trained under.
    fields: tuple[str, ...]
    networks: Mapping[str, Layers]
    sampled: bool = False  # Draws its moves from the policy instead of taking the best.
    minds_ruling: bool = False  # Its play depends on how a round that nobody ends is ruled.
    stored_rules: Mapping[str, Any] | None = None  # As its header had them, which its hash covers.

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(self.rules.num_players, self.fields)

    @property
    def is_storable(self) -> bool:
        """Whether every weight is a number that the file's float16 can hold."""
        arrays = (array for layers in self.networks.values() for layer in layers for array in layer)
        return all(np.abs(array).max() <= np.finfo(np.float16).max for array in arrays)

    def unfamiliar(self, rules: Rules) -> tuple[str, ...]:
        """The fields that differ from its own rules, and that matter to it."""
        return differences(rules, self.rules, self.minds_ruling)

    def to_bytes(self) -> bytes:
        tensors, header = self._contents()
        return safetensors.numpy.save(tensors, {self.KIND: json.dumps(header)})

    def _contents(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        stored = self.stored_rules
        unchanged = stored is not None and Rules.from_dict(stored) == self.rules
        header = _USAGE | {
            "moves": "sampled" if self.sampled else "best",
            "fields": self.fields,
            "rules": stored if unchanged else self.rules.to_dict(),
        }
        tensors = {
            f"{name}.{depth}.{part}": np.ascontiguousarray(array, np.float16)
            for name, layers in self.networks.items()
            for depth, layer in enumerate(layers)
            for part, array in zip(("weight", "bias"), layer, strict=True)
        }
        return tensors, header

    def read_alike(self, data: bytes, source: str) -> Self:
        """Another agent of the same run."""
        return self.from_bytes(data, source)

    @classmethod
    def from_bytes(cls, data: bytes, source: str, **more: Any) -> Self:
        """Read and check a file. `source` names it in an error."""
        try:
            tensors, header = unpack(data, cls.KIND)
            for key, known in _USAGE.items():
                if header[key] != known:
                    raise ValueError(f"its {key} is {header[key]!r}; this release reads {known!r}")
            if header["moves"] not in ("best", "sampled"):
                raise ValueError(f"its moves are {header['moves']!r}, not 'best' or 'sampled'")
            rules, fields = Rules.from_dict(header["rules"]), tuple(header["fields"])
            parts = cls._parts(tensors, header, **more)
            sampled = header["moves"] == "sampled"
            agent = cls(rules, fields, sampled=sampled, stored_rules=header["rules"], **parts)
            agent._check_networks()
        except KeyError as error:
            raise ValueError(f"{source} is no usable agent file: it lacks {error}.") from None
        except (TypeError, ValueError) as error:
            reason = str(error).rstrip(".")
            raise ValueError(f"{source} is no usable agent file: {reason}.") from None
        return agent

    @classmethod
    def _parts(
        cls, tensors: Mapping[str, NDArray[Any]], header: Any, **more: Any
    ) -> dict[str, Any]:
        return {"networks": cls._perceptrons(tensors, "policy")}

    @staticmethod
    def _perceptrons(tensors: Mapping[str, NDArray[Any]], *needed: str) -> dict[str, Layers]:
        names = {*needed, *(key.partition(".")[0] for key in tensors)}
        return {name: _layers(tensors, name) for name in sorted(names)}

    def _check_networks(self) -> None:
        ends = network_ends(self.encoding, self.rules.num_players)
        for name, layers in self.networks.items():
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
    # The library reads metadata from paths only. It has just checked this header.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    metadata = header.get("__metadata__") or {}
    if kind not in metadata:
        raise ValueError(f"it has no {kind} header")
    return tensors, json.loads(metadata[kind])


def read_agent_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of an agent file, or of the one in a training folder."""
    file = Path(path)
    if file.is_dir():
        file /= AGENT_FILE_NAME
        if not file.exists():
            raise ValueError(f"The folder {path} holds no {AGENT_FILE_NAME}.")
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"{file} is larger than the {MAX_BYTES >> 20} MB that an agent may have.")
    return file.read_bytes()
