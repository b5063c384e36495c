"""What a run of a user's network leaves: the weights, a copy of the code, and a bot file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ...._util.extras import require_extra
from ..agent_file import AgentFile, read_agent_bytes
from ..encoding import WholeEncoding
from .code import NetworkCode, Uncached

if TYPE_CHECKING:
    from .module import OwnPolicy

BOT_FILE, CODE_FILE, WEIGHTS_FILE = "agent.py", "network.py", "weights.safetensors"
BOT_SOURCE = f'''\
"""A trained agent. It runs {CODE_FILE} with {WEIGHTS_FILE}, which lie beside this file."""

from pathlib import Path

from maumau_agents import load_network

agent = load_network(Path(__file__).parent)
'''.encode()

_POLICY = "policy."


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnAgentFile(Uncached, AgentFile):
    """The policy is `code` with `weights`. `networks` holds the others, such as the critic."""

    KIND: ClassVar[str] = "maumau_network"

    code: NetworkCode
    weights: Mapping[str, NDArray[Any]]  # The module's `state_dict`.
    seed: int  # It is always built from this, so what it draws and does not store stays the same.

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        """This runs nothing."""
        code, weights = NetworkCode.named(str(folder / CODE_FILE)), folder / WEIGHTS_FILE
        return cls.from_bytes(read_agent_bytes(weights), str(weights), code=code)

    def read_alike(self, data: bytes, source: str) -> Self:
        return replace(self.from_bytes(data, source, code=self.code), code=self.code)

    @cached_property
    def whole_encoding(self) -> WholeEncoding:
        return WholeEncoding(self.fields)

    @cached_property
    def policy(self) -> "OwnPolicy":
        return self.new_policy()

    def new_policy(self) -> "OwnPolicy":
        require_extra("train", f"The network {self.code}", "torch")
        from .module import OwnPolicy

        policy = OwnPolicy(self.code, self.rules, self.seed)
        policy.load(self.weights)
        return policy

    @property
    def is_storable(self) -> bool:
        """A buffer, such as a causal mask, may well hold infinities."""
        return super().is_storable and not any(np.isnan(w).any() for w in self.weights.values())

    def code_files(self) -> dict[str, bytes]:
        helpers = self.code.helpers()
        if taken := helpers.keys() & {BOT_FILE, CODE_FILE}:
            raise ValueError(f"{self.code} imports {min(taken)}, a name that a run needs itself.")
        return {**helpers, CODE_FILE: self.code.source, BOT_FILE: BOT_SOURCE}

    def _contents(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        tensors, header = super()._contents()
        own = {_POLICY + name: array for name, array in self.weights.items()}
        return tensors | own, header | {"class": self.code.name, "seed": self.seed}

    @classmethod
    def _parts(
        cls, tensors: Mapping[str, NDArray[Any]], header: Any, **more: Any
    ) -> dict[str, Any]:
        own = {key: array for key, array in tensors.items() if key.startswith(_POLICY)}
        return {
            "networks": cls._perceptrons({k: v for k, v in tensors.items() if k not in own}),
            "code": replace(more["code"], name=str(header["class"])),
            "weights": {key.removeprefix(_POLICY): array for key, array in own.items()},
            "seed": int(header["seed"]),
        }


def is_bot_file(source: bytes) -> bool:
    """Whether this is the file that a run wrote, whatever became of its line ends."""
    return source.removeprefix(b"\xef\xbb\xbf").split() == BOT_SOURCE.split()
