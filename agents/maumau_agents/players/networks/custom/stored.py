"""Old names, until training has followed."""

from dataclasses import dataclass
from typing import Any

from ..agent_file import AgentFile
from ..encoding import WholeEncoding
from . import BOT_FILE, CODE_FILE, WEIGHTS_FILE, CustomNetwork, is_bot_file  # noqa: F401


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnAgentFile(AgentFile):
    code: Any
    weights: Any
    seed: int

    def __post_init__(self):
        object.__setattr__(self, "custom", CustomNetwork(self.code, self.weights, self.seed))
        object.__setattr__(self, "whole_encoding", WholeEncoding(self.fields))

    @classmethod
    def of(cls, file):
        return cls(file.rules, file.fields, file.networks, file.sampled, **vars(file.custom))

    @classmethod
    def in_folder(cls, folder):
        return cls.of(AgentFile.load(folder / WEIGHTS_FILE))

    def read_alike(self, data, source):
        return self.of(AgentFile.from_bytes(data, source, self.code))

    def new_policy(self):
        from ..custom_module import CustomModule

        return CustomModule(self.custom, self.rules)

    def code_files(self):
        return self.code.files()
