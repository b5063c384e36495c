"""From the settings that a user gave to those that a run uses: a new run's, or a stored one's."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any, TypeGuard

import numpy as np

from maumau_env import SPARE_INDICES, Rules, RulesLike, as_rules, as_seed, format_rule

from ..players.loading.factory import factory_for, network_of, rules_for
from ..players.loading.spec import parse_agent
from ..players.networks.agent_file import AgentFile, network_ends
from ..players.networks.custom import BOT_FILE, CODE_FILE
from ..players.networks.encoding import NUM_CHOICES, Encoding
from .run_dir import RUN, RunFolder
from .settings import FREE, LEAGUE, SELF, TrainSettings, on_top

_NAMES = "opponent", "start_from", "network"  # The settings that may hold a path.


def resolve_settings(given: TrainSettings, defaults: Mapping[str, Any] = {}) -> TrainSettings:
    """Every setting of the run. This writes nothing. `defaults` are for a new run."""
    check_inputs(given)
    if can_resume(given, RUN):
        return _sized(_resumed(given, RunFolder(given.out).load_settings()).with_defaults(), given)
    if given.resume and not (given.steps or given.minutes):
        raise ValueError(f"There is no run to resume in {RunFolder(given.out).path}.")
    run = TrainSettings(**on_top(defaults, {**given.given, "resume": False})).with_defaults()
    rules = rules_in_force(run)
    lasting = {name: lasting_name(run.given[name], rules) for name in _NAMES if name in run.given}
    return _sized(replace(run, rules=rules, seed=as_seed(run.seed), **lasting), given)


def rules_in_force(given: TrainSettings, **changes: Any) -> Rules:
    """Those given, or the resumed run's, or those of the runs that it meets or starts from."""
    folder = RunFolder(given.out)
    folder = folder.of_seed(seeds[0]) if (seeds := folder.seeds()) else folder
    if not given.rules and given.resume and folder.settings.exists():
        return as_rules(folder.load_settings().rules, **changes)
    agents = list(given.named_opponents)
    if given.start_from:
        start = parse_agent(given.start_from)
        in_folder = start.kind == "path" and start.path.is_dir()  # Its code does not run for this.
        agents.append(RunFolder(start.path).agent if in_folder else given.start_from)
    return rules_for(agents, given.rules, **changes)


def lasting_name(agent: Any, rules: RulesLike = None) -> Any:
    """A name that means the same in every folder and every release."""
    if type(agent) is tuple:
        return tuple(lasting_name(each, rules) for each in agent)
    return parse_agent(agent).anchored(as_rules(rules)) if is_name(agent) else agent


def is_name(agent: object) -> TypeGuard[str]:
    return isinstance(agent, str) and agent not in ("", SELF, LEAGUE)


def can_resume(given: TrainSettings, kind: str) -> bool:
    """Whether there is work of this kind to go on with. Refuses a folder that must not be used."""
    folder = RunFolder(given.out)
    held = folder.holds()
    if held not in (None, kind):
        raise ValueError(f"{folder.path} holds {held}, not {kind}. Use another --out.")
    if held == RUN and not (folder.settings.exists() or given.overwrite):
        raise ValueError(f"{folder.settings} is missing, so the run in that folder cannot go on.")
    if given.resume and (held or (kind == RUN and folder.settings.exists())):
        return True
    if folder.holds_work() and not given.overwrite:
        advice = "--resume to go on, " if held else ""
        raise ValueError(f"{folder.path} is not empty. Use {advice}--overwrite or another --out.")
    return False


def check_inputs(given: TrainSettings) -> None:
    """Refuse a run that would write over an agent or a network that it reads."""
    out = RunFolder(given.out).path.resolve()
    starts = [] if given.resume else [given.start_from, given.network]
    for name in (*given.named_opponents, *starts):
        if is_name(name) and (spec := parse_agent(name)).kind in ("path", "file"):
            path = spec.path.resolve()
            of_a_run = path.is_dir() or path.suffix == ".safetensors"
            if path.is_relative_to(out) and (of_a_run or path.name in (BOT_FILE, CODE_FILE)):
                raise ValueError(f"{name} is an input of this run. Use another --out than {out}.")


def load_start(run: TrainSettings) -> AgentFile | None:
    """The stored networks that the run begins with. A resumed run's own agent is at hand."""
    if run.resume and (own := RunFolder(run.out).agent).exists():
        return AgentFile.load(own)
    if not run.start_from:
        return None
    start = network_of(run.start_from, as_rules(run.rules), folder_may_run=bool(run.network))
    return refit(start, as_rules(run.rules), run.input_fields)


def refit(start: AgentFile, rules: Rules, wanted: Sequence[str]) -> AgentFile:
    """For these rules, and with no input but the wanted ones. It ignores a new input at first.

    It gains the values that rules have added. A custom network cannot, since it has weights for
    them that never learned. To another size of table, only the policy carries over.
    """
    gained = () if start.custom else SPARE_INDICES
    fields = tuple(name for name in wanted if name in start.fields or name in gained)
    old, new, networks = start.encoding, Encoding(rules.num_players, fields), {}
    for name, ((weight, bias), *others) in start.networks.items():
        if name == "policy" or start.rules.num_players == rules.num_players:
            mask, rest = np.hsplit(weight, [NUM_CHOICES])
            inputs = network_ends(new, rules.num_players)[name][0] - NUM_CHOICES
            same = old.positions[: rest.shape[1], np.newaxis] == new.positions[:inputs]
            networks[name] = [(np.hstack([mask, rest @ same]), bias), *others]
    return AgentFile(rules, fields, networks, custom=start.custom)


def _sized(run: TrainSettings, given: TrainSettings) -> TrainSettings:
    """The sizes of a start hold, so others are refused."""
    if not (run.start_from and (start := load_start(run))):
        return run
    sizes: dict[str, Any] = {}
    if layers := start.networks.get("policy") or start.networks.get("critic"):
        sizes = {"width": len(layers[0][1]), "depth": len(layers) - 1}
    if run.belief_width and (layers := start.networks.get("belief")):
        sizes["belief_width"] = len(layers[0][1])
    for name, size in sizes.items():
        if not run.resume and given.given.get(name, size) != size:
            raise ValueError(f"{given.start_from} has {name}={size}, not {given.given[name]}.")
    return replace(run, **sizes)


def _resumed(given: TrainSettings, run: TrainSettings) -> TrainSettings:
    changes, kept = given.given, run.given
    if lost := [name for name in run.opponent_names if not _can_be_found(name)]:
        if "opponent" not in changes:  # A Python object, or a file that has moved.
            raise ValueError(
                f"The run in {run.out} trains against {lost[0]}, which cannot be found from here. "
                "Give it as the opponent again."
            )
        changes["opponent"] = lasting_name(given.opponent, run.rules)
        del kept["opponent"]
    if run.start_from and given.start_from and not _can_be_found(run.start_from):
        kept["start_from"] = changes["start_from"] = lasting_name(given.start_from, run.rules)
    for name in sorted(changes.keys() & kept.keys() - FREE - {"out"}):
        if conflict := _conflict(name, changes.pop(name), kept[name]):
            raise ValueError(f"The run in {run.out} has {conflict}.")
    if given.network:  # A resumed run keeps to its copy, which its weights fit.
        copy, file = RunFolder(run.out).code, parse_agent(given.network).path
        if copy.is_file() and file.is_file() and copy.read_bytes() != file.read_bytes():
            warnings.warn(f"{file} has changed. The run goes on with its copy.", stacklevel=2)
    return TrainSettings(**on_top(kept, changes))


def _conflict(name: str, typed: Any, kept: Any) -> str:
    if name == "rules":
        return "; ".join(
            f"{field}={format_rule(getattr(kept, field))}, not {format_rule(value)}"
            for field, value in typed.changes(kept).items()
        )
    if name == "network":  # The run has its copy, so the file may have moved.
        same = PureWindowsPath(typed).name == PureWindowsPath(kept).name
    elif name in _NAMES:
        same = _means(typed, kept)
    else:
        same = typed in (kept, None)
    return "" if same else f"{name}={kept}, not {typed}"


def _means(typed: Any, kept: Any) -> bool:
    """A bare name fits any version, so that a job can use one command across releases."""
    if type(typed) is tuple and type(kept) is tuple:
        return len(typed) == len(kept) and all(map(_means, typed, kept))
    if not (isinstance(typed, str) and isinstance(kept, str)):
        return False
    if kept in (typed, lasting_name(typed)):
        return True
    ours, theirs = parse_agent(typed), parse_agent(kept)
    return theirs.kind == "builtin" and ours.text.lower() == re.sub(r"-v\d+", "", theirs.text)


def _can_be_found(name: str) -> bool:
    try:
        return name in (SELF, LEAGUE) or bool(factory_for(name))
    except ValueError:
        return False
