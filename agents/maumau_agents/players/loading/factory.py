"""From whatever a user calls an agent to one that plays."""

import copy
import difflib
import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, Union

import cloudpickle

from maumau_env import Rules, RulesLike, as_rules, as_seed

from ..adapters import as_agent, check_form, is_agent, tell_rules
from ..agent import Agent
from ..baselines.expert import ExpertPlayer
from ..baselines.heuristics import GreedyPlayer, RandomPlayer
from ..baselines.registry import BUILTIN_NAMES, full_name, make_builtin, searches
from ..networks.agent_file import AGENT_FILE_NAME, AgentFile, read_agent_bytes
from ..networks.custom.player import OwnPlayer
from ..networks.custom.stored import BOT_FILE, WEIGHTS_FILE, OwnAgentFile, is_bot_file
from ..networks.policy import PolicyPlayer
from . import user_code
from .sb3_zip import ZipPlayer
from .spec import AgentSpec, bots_in, exists, is_training_folder, parse_agent

AgentLike: TypeAlias = Union[str, os.PathLike[str], Agent, "AgentFactory", Callable[..., Any]]
Maker: TypeAlias = Callable[[Rules, int], Agent]

MAX_ZIP_BYTES = 2**30

# But no subclass of them.
_QUICK_CLASSES = RandomPlayer, GreedyPlayer, ExpertPlayer, PolicyPlayer, OwnPlayer, ZipPlayer


def make_agent(agent: AgentLike, rules: RulesLike = None, seed: int | None = None) -> Agent:
    """An agent from its name, a path, `module:name`, `file.py:name`, an object, class or function.

    An object with `act` is returned itself, reseeded if a seed is given and it has a `seed` method.
    """
    if isinstance(agent, str | os.PathLike | AgentFactory):
        factory = factory_for(agent)
        return factory.make(rules_for([factory], rules), as_seed(seed))
    table = as_rules(rules)
    if seed is None and is_agent(agent):
        if rules is not None:
            tell_rules(agent, table)
        return agent  # type: ignore[return-value]
    return as_agent(agent, table, as_seed(seed))


def rules_for(agents: Iterable[AgentLike], rules: RulesLike = None, **changes: Any) -> Rules:
    """The rules to play by: those given, or else those that the runs among `agents` trained under.

    `changes` go on top of either. Runs that still disagree then are refused.
    """
    if rules is not None:
        return as_rules(rules, **changes)
    runs = [(f.name, as_rules(f.rules, **changes)) for f in map(factory_for, agents) if f.rules]
    for name, own in runs[1:]:
        if differences := own.changes(runs[0][1]):
            raise ValueError(
                f"{runs[0][0]} and {name} were trained under different rules "
                f"({', '.join(differences)}). Say which hold: --preset, --players and --rule, "
                "or rules= in Python."
            )
    return runs[0][1] if runs else as_rules(**changes)


@dataclass(frozen=True)
class AgentFactory:
    """Makes one agent afresh, as often as needed and in any process: it holds its file's bytes."""

    name: str  # As the user gave it, or its label.
    full_name: str  # Has the version of every built-in player only after `under`.
    make: Maker
    sha256: str | None = None
    quick: bool = False  # Known to need microseconds for a choice.
    rules: Rules | None = None  # Those that a run trained it under. A built-in player has none.
    spec: AgentSpec | None = None  # A Python object has none.

    @property
    def builtin(self) -> bool:
        """Its name does not tell: a user's function may be called `greedy`."""
        return self.spec is not None and self.spec.kind == "builtin"

    @property
    def named_code(self) -> bool:
        """Whether it is a user's code, named by its file or module."""
        return self.spec is not None and self.spec.kind in ("file", "module")

    def under(self, rules: Rules) -> "AgentFactory":
        """With the full name of the version that plays by these rules."""
        version = self.builtin and full_name(self.full_name, rules)
        return replace(self, full_name=version) if version else self

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain pickle would refuse a lambda, and lose a class that a notebook defined.
        return _unpickle_recipe, (cloudpickle.dumps(vars(self)),)


def _unpickle_recipe(fields: bytes) -> AgentFactory:
    return AgentFactory(**cloudpickle.loads(fields))


def factory_for(agent: AgentLike) -> AgentFactory:
    """Find an agent and read its file, without running any of the user's code."""
    if isinstance(agent, AgentFactory):
        return agent
    if not isinstance(agent, str | os.PathLike):
        return _factory_for_object(agent)
    spec = parse_agent(agent)
    named = partial(AgentFactory, spec.name, spec.text, spec=spec)
    if spec.kind == "builtin":
        make = partial(make_builtin, spec.target)
        return AgentFactory(
            spec.name, spec.target, make, quick=not searches(spec.target), spec=spec
        )
    if spec.kind == "file":
        return _factory_for_source(spec, named)
    if spec.kind == "module":
        if not user_code.module_exists(spec.target):
            raise ValueError(f"Unknown agent '{agent}': there is no module named {spec.target}.")
        find = partial(_copy_from_module, spec.target, spec.attribute)
        return named(partial(_from_code, spec.text, find))
    if exists(spec.target):
        return _factory_for_path(spec.text, spec.path, named)
    close = difflib.get_close_matches(spec.text.lower(), BUILTIN_NAMES, 1)
    raise ValueError(
        f"Unknown agent '{agent}': no file or folder has that name. "
        + (f"Did you mean {close[0]}? " if close else "")
        + f"An agent is {', '.join(BUILTIN_NAMES)}, a path, module:name or file.py:name."
    )


def _factory_for_path(text: str, path: Path, named: Callable[..., AgentFactory]) -> AgentFactory:
    if path.is_dir():
        check_folder(text, path)
    elif path.name == WEIGHTS_FILE and (path.parent / BOT_FILE).exists():
        check_folder(text, path.parent)
    elif path.suffix.lower() == ".zip":  # By name alone: nothing that looks harmless runs code.
        data = user_code.read_source(path, MAX_ZIP_BYTES)
        return named(partial(ZipPlayer, data, text), _digest(data), quick=True)
    data = read_agent_bytes(path)
    rules = AgentFile.from_bytes(data, text).rules
    return named(partial(_from_agent_file, data, text), _digest(data), quick=True, rules=rules)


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


def _factory_for_source(spec: AgentSpec, named: Callable[..., AgentFactory]) -> AgentFactory:
    file = spec.path.absolute()
    source = user_code.read_source(file)
    if is_bot_file(source) and spec.attribute in ("", "agent"):  # What lies beside it must travel.
        stored = OwnAgentFile.in_folder(file.parent)
        make = partial(_from_own_network, stored)
        return named(make, _digest(stored.code.source), quick=True, rules=stored.rules)
    find = partial(user_code.from_source, source, file, spec.attribute)
    return named(partial(_from_code, spec.text, find), _digest(source))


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
