"""From whatever a user calls an agent to one that plays."""

import copy
import difflib
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle

from maumau_env import Rules, as_rules, as_seed

from . import bot_code
from .agent_file import AgentFile, read_agent_bytes
from .bots import as_agent, check_form, is_agent
from .builtin import BUILTIN_NAMES, full_name, make_builtin, searches
from .expert import ExpertPlayer
from .network import PolicyPlayer
from .protocol import Agent
from .sb3_zip import ZipPlayer
from .simple import GreedyPlayer, RandomPlayer

AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Callable[..., Any]
Maker: TypeAlias = Callable[[Rules, int], Agent]

MAX_BOT_BYTES = 2**24
MAX_ZIP_BYTES = 2**30

_QUICK_CLASSES = RandomPlayer, GreedyPlayer, ExpertPlayer, PolicyPlayer, ZipPlayer  # No subclass.


def make_agent(agent: AgentLike, rules: Rules | None = None, seed: int | None = None) -> Agent:
    """An agent from its name, a path, `module:name`, `file.py:name`, an object, class or function.

    An object with `act` is returned itself, reseeded if a seed is given and it has a `seed` method.
    """
    rules, number = as_rules(rules), as_seed(seed)
    if isinstance(agent, str | os.PathLike):
        return recipe_for(agent).make(rules, number)
    if seed is None and is_agent(agent):
        return agent  # type: ignore[return-value]
    return as_agent(agent, rules, number)


@dataclass(frozen=True)
class Recipe:
    """Makes one agent afresh, as often as needed and in any process: it holds its file's bytes."""

    name: str  # As the user gave it.
    full_name: str
    make: Maker
    sha256: str | None = None
    quick: bool = False  # Known to need microseconds for a choice.
    builtin: bool = False  # Its name does not tell: a user's function may be called `greedy`.

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain pickle would refuse a lambda, and lose a class that a notebook defined.
        return _unpickle_recipe, (cloudpickle.dumps(vars(self)),)


def _unpickle_recipe(fields: bytes) -> Recipe:
    return Recipe(**cloudpickle.loads(fields))


def recipe_for(agent: AgentLike) -> Recipe:
    """Find an agent and read its file, without running any of the user's code."""
    if not isinstance(agent, str | os.PathLike):
        return _recipe_for_object(agent)
    text = os.fspath(agent)
    if isinstance(agent, str) and (builtin := full_name(text)):
        make = partial(make_builtin, builtin)
        return Recipe(text, builtin, make, quick=not searches(builtin), builtin=True)
    path = _as_path(text)
    if text and os.path.exists(path):  # noqa: PTH110, for `Path.exists` fails on a very long name.
        return _recipe_for_path(text, path)
    place, _, name = text.rpartition(":")  # The last colon: a Windows path has one of its own.
    if place.lower().endswith(".py"):
        file = _as_path(place).absolute()
        source = _read(file, MAX_BOT_BYTES)
        find = partial(bot_code.from_source, source, file, name)
        return Recipe(text, text, partial(_from_code, text, find), _digest(source))
    if all(word.isidentifier() for word in f"{place}.{name}".split(".")):
        if not bot_code.module_exists(place):
            raise ValueError(f"Unknown agent '{text}': there is no module named {place}.")
        find = partial(_copy_from_module, place, name)
        return Recipe(text, text, partial(_from_code, text, find))
    close = difflib.get_close_matches(text.lower(), BUILTIN_NAMES, 1)
    raise ValueError(
        f"Unknown agent '{text}': no file or folder has that name. "
        + (f"Did you mean {close[0]}? " if close else "")
        + f"An agent is {', '.join(BUILTIN_NAMES)}, a path, module:name or file.py:name."
    )


def anchored(text: str) -> str:
    """An agent's name with any path in it made absolute, so that it holds in every folder."""
    place, _, name = text.rpartition(":")
    if full_name(text):
        return text
    if text and os.path.exists(path := _as_path(text)):  # noqa: PTH110
        return os.path.abspath(path)  # noqa: PTH100, for `resolve` would follow a link.
    return f"{anchored(place)}:{name}" if place.lower().endswith(".py") else text


def _recipe_for_path(text: str, path: Path) -> Recipe:
    suffix = path.suffix.lower() if path.is_file() else ""
    if suffix == ".py":
        raise ValueError(f"Say which function, class or object of {text} plays: {text}:NAME.")
    if suffix == ".zip":  # By name alone, so that nothing that looks harmless can run code.
        data = _read(path, MAX_ZIP_BYTES)
        return Recipe(text, text, partial(ZipPlayer, data, text), _digest(data), quick=True)
    data = read_agent_bytes(path)
    return Recipe(text, text, partial(_from_agent_file, data, text), _digest(data), quick=True)


def _recipe_for_object(bot: Any) -> Recipe:
    check_form(bot)
    names = getattr(bot, "name", None), getattr(bot, "__name__", None), type(bot).__name__
    name = next(name for name in names if isinstance(name, str))
    quick = type(bot) in _QUICK_CLASSES
    return Recipe(name, name, partial(_from_code, name, partial(_copy_of, bot)), quick=quick)


def _copy_of(bot: Any) -> Any:
    with suppress(Exception):
        return copy.deepcopy(bot)  # A class or a function is its own copy.
    try:  # torch refuses to deep-copy what a trained policy keeps, but pickles it.
        return cloudpickle.loads(cloudpickle.dumps(bot))
    except Exception as error:
        raise TypeError(f"It cannot be copied ({error}), so give a class instead") from error


def _copy_from_module(module: str, name: str) -> Any:
    return _copy_of(bot_code.from_module(module, name))


def _from_code(name: str, find: Callable[[], Any], rules: Rules, seed: int) -> Agent:
    try:
        return as_agent(find(), rules, seed)
    except (Exception, SystemExit) as error:
        raise ValueError(f"{name} could not be made. {bot_code.describe(error)}.") from error


def _from_agent_file(data: bytes, name: str, rules: Rules, seed: int) -> Agent:
    return PolicyPlayer(AgentFile.from_bytes(data, name), rules, seed)


def _as_path(text: str) -> Path:
    """A path as typed, or else with the backslashes of Windows read as separators."""
    typed = os.path.expanduser(text)  # noqa: PTH111, for `Path`'s fails on an unknown user.
    return Path(typed if os.path.exists(typed) else typed.replace("\\", "/"))  # noqa: PTH110


def _read(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    if path.stat().st_size > limit:
        raise ValueError(f"{path} is larger than the limit of {limit // 2**20:,} MB.")
    return path.read_bytes()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
