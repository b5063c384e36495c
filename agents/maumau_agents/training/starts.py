"""The networks that a run starts from."""

import warnings
from dataclasses import replace

import numpy as np

from maumau_env import RulesLike, as_rules

from ..players.baselines.registry import builtin_network
from ..players.loading.factory import check_folder
from ..players.loading.spec import as_path, builtin_name, is_python
from ..players.loading.user_code import read_source
from ..players.networks.agent_file import AgentFile, read_agent_bytes
from ..players.networks.custom.code import NetworkCode, split_network
from ..players.networks.custom.stored import CODE_FILE, WEIGHTS_FILE, OwnAgentFile, is_bot_file
from ..players.networks.encoding import NUM_CHOICES, Encoding
from .run_dir import RunFolder
from .settings import TrainSettings


def start_of(settings: TrainSettings, seed: int, code: NetworkCode | None) -> AgentFile | None:
    """`code` stands for the settings' network, if that has been read already."""
    folder = RunFolder(settings.out)
    if settings.resume and folder.weights.exists():
        return OwnAgentFile.in_folder(folder.path)
    stored = settings.resume and folder.agent.exists()  # It has the same shapes, and is at hand.
    name = settings.start_from and (str(folder.agent) if stored else settings.start_from)
    start = start_named(name, settings.rules, bool(settings.network)) if name else None
    if settings.network:
        code = code or NetworkCode.named(settings.network)
    elif isinstance(start, OwnAgentFile):
        code = start.code
    else:
        return start
    if not isinstance(start, OwnAgentFile | None):
        raise ValueError(f"{name} is a perceptron of ours, so {code} cannot start from it.")
    from .ppo.custom_model import own_start

    return own_start(settings, code, start, seed)


def warn_of_edits(given: TrainSettings) -> None:
    """A resumed run keeps to its copy of the network, which its weights fit."""
    if given.network and given.resume:
        copy, file = RunFolder(given.out).path / CODE_FILE, split_network(given.network)[0]
        if copy.is_file() and file.is_file() and copy.read_bytes() != file.read_bytes():
            warnings.warn(f"{file} has changed. The run goes on with {copy}.", stacklevel=2)


def start_named(name: str, rules: RulesLike, own_code: bool = False) -> AgentFile:
    """A built-in network or a run's agent, fitted to the table if it is for another.

    With `own_code` the caller wants only the weights, so a folder will do for a user's network.
    """
    table, builtin = as_rules(rules), builtin_name(name)
    start = (builtin_network(builtin, table) if builtin else None) or _read(name, own_code)
    if start.rules.num_players == table.num_players:
        return start
    if isinstance(start, OwnAgentFile):
        return replace(start, rules=table, networks={})
    # The policy alone carries over. At first it ignores the seats that are new to it.
    (weight, bias), *others = start.networks["policy"]
    old, new = start.encoding, Encoding(table.num_players, start.fields)
    shared = (
        old.positions[: old.size - NUM_CHOICES, None] == new.positions[: new.size - NUM_CHOICES]
    )
    first = np.hstack([weight[:, :NUM_CHOICES], weight[:, NUM_CHOICES:] @ shared])
    return AgentFile(table, start.fields, {"policy": [(first, bias), *others]})


def _read(name: str, own_code: bool) -> AgentFile:
    path = as_path(name)
    if is_python(name) and is_bot_file(read_source(path)):
        return OwnAgentFile.in_folder(path.parent)
    if own_code and (path / WEIGHTS_FILE).exists():
        return OwnAgentFile.in_folder(path)
    if path.is_dir():
        check_folder(name, path)
    return AgentFile.from_bytes(read_agent_bytes(path), name)
