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

from .. import user_code
from ..adapters import RoutineAgent, as_agent, check_form, is_agent, tell_rules
from ..agent import Agent
from ..baselines.expert import ExpertPlayer
from ..baselines.heuristics import GreedyPlayer, RandomPlayer
from ..baselines.registry import BUILTIN_NAMES, builtin_network, full_name, make_builtin, searches
from ..errors import NOT_MADE, blame
from ..isolation import ProgramPlayer
from ..isolation.process import Command, command_file
from ..networks.agent_file import MAX_BYTES, AgentFile
from ..networks.custom import BOT_FILE, CODE_FILE, WEIGHTS_FILE, is_bot_file
from ..networks.onnx import OnnxPlayer, read_model
from ..networks.policy import PolicyPlayer
from .folders import AGENT_SUFFIXES, agent_file_in
from .sb3_zip import MAX_ZIP_BYTES, ZipPlayer
from .spec import AgentSpec, parse_agent

AgentLike: TypeAlias = Union[str, os.PathLike[str], Agent, "AgentFactory", Callable[..., Any]]
Maker: TypeAlias = Callable[[Rules, int], Agent]

# But no subclass of them.
_QUICK_CLASSES = RandomPlayer, GreedyPlayer, ExpertPlayer, PolicyPlayer, ZipPlayer, OnnxPlayer


def make_agent(agent: AgentLike, rules: RulesLike = None, seed: int | None = None) -> Agent:
    """An agent that is ready to play, in this process.

    Args:
        agent: A built-in player's name; the path of an agent file, a run, a zip, an ONNX model or a
            Python file; `file.py:name`, `module:name` or `cmd:COMMAND`; a class or a function. An
            object with `act` is returned itself, reseeded if a seed is given.
        rules: A `Rules` or a preset's name. By default a run's own, and else the standard game.
        seed: Fixes its chance. By default a new one.

    Returns:
        An object with `act(observations, action_masks)`.

    Examples:
        >>> batch = Batch("prsi", num_games=8, seed=0)
        >>> agent = make_agent("champion", batch.rules, seed=0)
        >>> agent.act(batch.observations, batch.action_masks).shape
        (8,)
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


def with_routine(agent: AgentLike) -> Any:
    """That agent, with its calls, catches and forced moves made by rule.

    A learner under `PlayLoop(skip="routine")` never meets a call, and would miss them in an
    evaluation. With this it is asked just what it was asked in training.

    Args:
        agent: Anything that `make_agent` takes.

    Returns:
        For an object with `act`, such an object, with the same memory and `probabilities`. For a
        name, a class or a function, a stand-in to give wherever that was taken.

    Examples:
        >>> evaluate([with_routine("random")], rules="german", matches=20)[0].missed_calls
        0
    """
    if is_agent(agent):
        return RoutineAgent(agent)
    factory = factory_for(agent)
    make = partial(_make_with_routine, factory.make)
    return replace(factory, full_name=f"{factory.full_name} with routine", make=make, command=None)


def _make_with_routine(make: Maker, rules: Rules, seed: int) -> Agent:
    return RoutineAgent(make(rules, seed))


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
    named_code: bool = False  # A user's file, module or ONNX graph, any of which may hang.
    command: Command | None = None  # Of a bot that is a program.
    least_seconds: float = 0  # For a choice, whatever the limit for users' bots.

    @property
    def builtin(self) -> bool:
        """Its name does not tell: a user's function may be called `greedy`."""
        return self.spec is not None and self.spec.kind == "builtin"

    def under(self, rules: Rules) -> "AgentFactory":
        """With the full name of the version that plays by these rules."""
        player, space, routine = self.full_name.partition(" ")
        version = self.builtin and full_name(player, rules)
        return replace(self, full_name=version + space + routine) if version else self

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain pickle would refuse a lambda, and lose a class that a notebook defined.
        return _unpickle_factory, (cloudpickle.dumps(vars(self)),)


def _unpickle_factory(fields: bytes) -> AgentFactory:
    return AgentFactory(**cloudpickle.loads(fields))


def factory_for(agent: AgentLike) -> AgentFactory:
    """Find an agent and read its file, without running any of the user's code."""
    if isinstance(agent, AgentFactory):
        return agent
    if not isinstance(agent, str | os.PathLike):
        return _factory_for_object(agent)
    spec = parse_agent(agent)
    make: Maker
    if spec.kind == "builtin":
        make, quick = partial(make_builtin, spec.target), not searches(spec.target)
        return AgentFactory(spec.name, spec.target, make, quick=quick, spec=spec)
    if spec.kind == "cmd":
        return _factory_for_command(spec, Command.parse(spec.target))
    if spec.kind == "file":
        return _factory_for_source(spec)
    if spec.kind == "module":
        if not user_code.module_exists(spec.target):
            raise ValueError(f"Unknown agent '{agent}': there is no module named {spec.target}.")
        make = partial(_from_code, spec.text, partial(_copy_from_module, spec))
        return _named(spec, make, named_code=spec.target != "__main__")  # Which is ours alone.
    if spec.exists:
        return _factory_for_path(spec, spec.path)
    close = difflib.get_close_matches(spec.text.lower(), BUILTIN_NAMES, 1)
    raise ValueError(
        f"Unknown agent '{agent}': no file or folder has that name. "
        + (f"Did you mean {close[0]}? " if close else "")
        + f"An agent is {', '.join(BUILTIN_NAMES)}, a path, module:name, file.py:name or cmd:..."
    )


def _named(spec: AgentSpec, make: Maker, data: bytes | None = None, **more: Any) -> AgentFactory:
    digest = None if data is None else hashlib.sha256(data).hexdigest()
    return AgentFactory(spec.name, spec.text, make, digest, spec=spec, **more)


def _factory_for_command(spec: AgentSpec, command: Command) -> AgentFactory:
    factory = _named(spec, partial(ProgramPlayer, command, spec.name), command=command)
    return replace(factory, sha256=command.sha256())


def _factory_for_path(spec: AgentSpec, path: Path) -> AgentFactory:
    if file := command_file(path):
        return _factory_for_command(spec, Command.from_file(file))
    if path.is_dir():
        path = agent_file_in(path)
    elif path.name == WEIGHTS_FILE and (path.parent / BOT_FILE).exists():
        path = agent_file_in(path.parent)
    suffix = path.suffix.lower()
    with path.open("rb") as opened:
        is_safetensors = opened.read(9)[8:] == b"{"  # A header's length, and then its JSON.
    if suffix not in AGENT_SUFFIXES and not is_safetensors:
        raise ValueError(
            f"{path} is a kind of file that maumau does not take. It takes a Python bot (.py), an "
            "agent file (.safetensors), a MaskablePPO model (.zip) and an ONNX model (.onnx). Load "
            'anything else in a Python bot, or name a program as "cmd:COMMAND".'
        )
    data = user_code.read_source(path, MAX_ZIP_BYTES if suffix == ".zip" else MAX_BYTES)
    if suffix == ".zip":
        return _named(spec, partial(ZipPlayer, data, str(path)), data, quick=True)
    if suffix == ".onnx":
        model, rules = read_model(path)
        make = partial(OnnxPlayer, model, str(path), rules)
        return _named(spec, make, data, quick=True, rules=rules, named_code=True)
    network = AgentFile.from_bytes(data, str(path))
    return _named(spec, partial(_from_network, network), data, quick=True, rules=network.rules)


def _factory_for_source(spec: AgentSpec) -> AgentFactory:
    file = spec.path.absolute()
    source = user_code.read_source(file)
    if is_bot_file(source) and spec.attribute in ("", "agent"):  # What lies beside it must travel.
        network, code = AgentFile.load(file), user_code.read_source(file.with_name(CODE_FILE))
        make = partial(_from_network, network)
        return _named(spec, make, code, quick=True, rules=network.rules, named_code=True)
    find = partial(user_code.from_source, source, file, spec.attribute)
    return _named(spec, partial(_from_code, spec.text, find), source, named_code=True)


def _factory_for_object(bot: Any) -> AgentFactory:
    check_form(bot)
    names = getattr(bot, "name", None), getattr(bot, "__name__", None), type(bot).__name__
    name = next(name for name in names if isinstance(name, str))
    make = partial(_from_code, name, partial(_copy_of, bot))
    rules = bot.agent.rules if isinstance(bot, PolicyPlayer) and not bot.agent.builtin else None
    return AgentFactory(name, name, make, quick=type(bot) in _QUICK_CLASSES, rules=rules)


def network_of(name: str, rules: Rules, folder_may_run: bool = False) -> AgentFile:
    """The stored network of a built-in player, an agent file or a run.

    A custom network is named by its agent.py, or with `folder_may_run` also by its folder.
    """
    spec = parse_agent(name)
    if spec.kind == "builtin" and (network := builtin_network(spec.target, rules)):
        return network
    if spec.exists and spec.path.is_dir():
        custom = folder_may_run and (spec.path / WEIGHTS_FILE).exists()
        return AgentFile.load(spec.path if custom else agent_file_in(spec.path))
    if factory_for(name).rules and spec.path.suffix.lower() != ".onnx":
        return AgentFile.load(spec.path)
    raise ValueError(
        f"{spec.text} is no network of ours. Name champion, hoarder, an agent file or a run."
    )


def _copy_of(bot: Any) -> Any:
    with suppress(Exception):
        return copy.deepcopy(bot)  # A class or a function is its own copy.
    try:  # torch refuses to deep-copy what a trained policy keeps, but pickles it.
        return cloudpickle.loads(cloudpickle.dumps(bot))
    except Exception as error:
        raise TypeError(f"It cannot be copied ({error}), so give a class instead") from error


def _copy_from_module(spec: AgentSpec) -> Any:
    return _copy_of(user_code.from_module(spec.target, spec.attribute))


def _from_code(name: str, find: Callable[[], Any], rules: Rules, seed: int) -> Agent:
    with blame(name, NOT_MADE):
        bot = find()
        if isinstance(bot, AgentFactory):  # As `with_routine` gives for a class.
            return bot.make(rules, seed)
        return as_agent(bot, rules, seed)


def _from_network(network: AgentFile, rules: Rules, seed: int) -> Agent:
    player = PolicyPlayer(network, rules, seed)
    player.policy  # noqa: B018, since a mistake in a custom network should show now.
    return player
