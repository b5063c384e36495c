"""From whatever a user calls an agent to one that plays."""

import copy
import difflib
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle

from maumau_env import Rules, RulesLike, as_rules, as_seed

from ..adapters import as_agent, check_form, is_agent, tell_rules
from ..agent import Agent
from ..baselines.expert import ExpertPlayer
from ..baselines.heuristics import GreedyPlayer, RandomPlayer
from ..baselines.registry import BUILTIN_NAMES, make_builtin, searches
from ..networks.agent_file import AGENT_FILE_NAME, AgentFile, read_agent_bytes
from ..networks.custom.player import OwnPlayer
from ..networks.custom.stored import BOT_FILE, WEIGHTS_FILE, OwnAgentFile, is_bot_file
from ..networks.policy import PolicyPlayer
from . import user_code
from .sb3_zip import ZipPlayer
from .spec import (
    as_path,
    bots_in,
    builtin_name,
    exists,
    is_python,
    is_training_folder,
    split_label,
)

AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Callable[..., Any]
Maker: TypeAlias = Callable[[Rules, int], Agent]

MAX_ZIP_BYTES = 2**30

# But no subclass of them.
_QUICK_CLASSES = RandomPlayer, GreedyPlayer, ExpertPlayer, PolicyPlayer, OwnPlayer, ZipPlayer


def make_agent(agent: AgentLike, rules: RulesLike = None, seed: int | None = None) -> Agent:
    """An agent from its name, a path, `module:name`, `file.py:name`, an object, class or function.

    An object with `act` is returned itself, reseeded if a seed is given and it has a `seed` method.
    """
    table, number = as_rules(rules), as_seed(seed)
    if isinstance(agent, str | os.PathLike):
        return factory_for(agent).make(table, number)
    if seed is None and is_agent(agent):
        if rules is not None:
            tell_rules(agent, table)
        return agent  # type: ignore[return-value]
    return as_agent(agent, table, number)


@dataclass(frozen=True)
class AgentFactory:
    """Makes one agent afresh, as often as needed and in any process: it holds its file's bytes."""

    name: str  # As the user gave it, or its label.
    full_name: str
    make: Maker
    sha256: str | None = None
    quick: bool = False  # Known to need microseconds for a choice.
    builtin: bool = False  # Its name does not tell: a user's function may be called `greedy`.
    named_code: bool = False  # A user's code, named by its file or module.

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain pickle would refuse a lambda, and lose a class that a notebook defined.
        return _unpickle_recipe, (cloudpickle.dumps(vars(self)),)


def _unpickle_recipe(fields: bytes) -> AgentFactory:
    return AgentFactory(**cloudpickle.loads(fields))


def factory_for(agent: AgentLike) -> AgentFactory:
    """Find an agent and read its file, without running any of the user's code."""
    if isinstance(agent, os.PathLike):
        return _factory_for_place(os.fspath(agent), os.fspath(agent))
    if not isinstance(agent, str):
        return _factory_for_object(agent)
    label, text = split_label(agent)
    if builtin := builtin_name(text):
        make = partial(make_builtin, builtin)
        recipe = AgentFactory(text, builtin, make, quick=not searches(builtin), builtin=True)
    else:
        recipe = _factory_for_place(text, agent)
    return replace(recipe, name=label or text)


def _factory_for_place(text: str, typed: str) -> AgentFactory:
    if exists(text):
        return _factory_for_path(text, as_path(text))
    place, _, name = text.rpartition(":")  # The last colon: a Windows path has one of its own.
    if is_python(place):
        return _factory_for_source(text, as_path(place), name)
    if all(word.isidentifier() for word in f"{place}.{name}".split(".")):
        if not user_code.module_exists(place):
            raise ValueError(f"Unknown agent '{typed}': there is no module named {place}.")
        find = partial(_copy_from_module, place, name)
        return AgentFactory(text, text, partial(_from_code, text, find), named_code=True)
    close = difflib.get_close_matches(text.lower(), BUILTIN_NAMES, 1)
    raise ValueError(
        f"Unknown agent '{typed}': no file or folder has that name. "
        + (f"Did you mean {close[0]}? " if close else "")
        + f"An agent is {', '.join(BUILTIN_NAMES)}, a path, module:name or file.py:name."
    )


def _factory_for_path(text: str, path: Path) -> AgentFactory:
    if path.is_dir():
        check_folder(text, path)
    elif path.name == WEIGHTS_FILE and (path.parent / BOT_FILE).exists():
        check_folder(text, path.parent)
    elif is_python(path.name):
        return _factory_for_source(text, path, "")
    elif path.suffix.lower() == ".zip":  # By name alone: nothing that looks harmless runs code.
        data = user_code.read_source(path, MAX_ZIP_BYTES)
        return AgentFactory(text, text, partial(ZipPlayer, data, text), _digest(data), quick=True)
    data = read_agent_bytes(path)
    return AgentFactory(
        text, text, partial(_from_agent_file, data, text), _digest(data), quick=True
    )


def check_folder(text: str, folder: Path) -> None:
    """Naming a folder never runs code, so say what to name instead."""
    if (folder / AGENT_FILE_NAME).exists():
        return
    if is_training_folder(folder) and (bot := folder / BOT_FILE).exists():
        raise ValueError(f"The agent in {text} is Python code. To run that code, name {bot}.")
    if runs := sorted(folder.glob("seed-*/settings.json")):
        raise ValueError(
            f"{text} holds a run for each of several seeds. Name one of them, such as "
            f"{runs[0].parent}, or use maumau compare."
        )
    if bots := bots_in(folder):
        raise ValueError(
            f"{text} is a folder of bots, which only a tournament takes. "
            f"Name one of them, such as {bots[0][1]}."
        )


def _factory_for_source(text: str, file: Path, name: str) -> AgentFactory:
    source = user_code.read_source(file.absolute())
    if is_bot_file(source) and name in ("", "agent"):  # What lies beside it must travel too.
        stored = OwnAgentFile.in_folder(file.absolute().parent)
        make, digest = partial(_from_own_network, stored), _digest(stored.code.source)
        return AgentFactory(text, text, make, digest, quick=True, named_code=True)
    find = partial(user_code.from_source, source, file.absolute(), name)
    return AgentFactory(
        text, text, partial(_from_code, text, find), _digest(source), named_code=True
    )


def _factory_for_object(bot: Any) -> AgentFactory:
    check_form(bot)
    names = getattr(bot, "name", None), getattr(bot, "__name__", None), type(bot).__name__
    name = next(name for name in names if isinstance(name, str))
    quick = type(bot) in _QUICK_CLASSES
    return AgentFactory(name, name, partial(_from_code, name, partial(_copy_of, bot)), quick=quick)


def _copy_of(bot: Any) -> Any:
    with suppress(Exception):
        return copy.deepcopy(bot)  # A class or a function is its own copy.
    try:  # torch refuses to deep-copy what a trained policy keeps, but pickles it.
        return cloudpickle.loads(cloudpickle.dumps(bot))
    except Exception as error:
        raise TypeError(f"It cannot be copied ({error}), so give a class instead") from error


def _copy_from_module(module: str, name: str) -> Any:
    return _copy_of(user_code.from_module(module, name))


def _from_code(name: str, find: Callable[[], Any], rules: Rules, seed: int) -> Agent:
    try:
        return as_agent(find(), rules, seed)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise ValueError(f"{name} could not be made. {user_code.describe(error)}.") from error


def _from_agent_file(data: bytes, name: str, rules: Rules, seed: int) -> Agent:
    return PolicyPlayer(AgentFile.from_bytes(data, name), rules, seed)


def _from_own_network(stored: OwnAgentFile, rules: Rules, seed: int) -> Agent:
    agent = replace(stored)  # With a module of its own, which no other thread calls.
    agent.policy  # noqa: B018, since a mistake should show now.
    return OwnPlayer(agent, rules, seed)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
