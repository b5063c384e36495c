"""From the settings that a user gave to those that a run uses: a new run's, or a stored one's."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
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
from .settings import FLAGS, LEAGUE, SELF, TrainSettings, as_tuple, on_top
from .tasks import TASKS


def resolve_settings(given: TrainSettings, defaults: Mapping[str, Any] = {}) -> TrainSettings:
    """Every setting of the run. This writes nothing. `defaults` are for a new run."""
    check_inputs(given)
    if (folder := RunFolder(given.out)).resumes(RUN, given.resume, given.overwrite):
        return _sized(_resumed(given, folder.load_settings()).with_defaults(), given)
    if given.resume and not (given.steps or given.minutes or given.task):
        raise ValueError(f"There is no run to resume in {folder.path}.")
    run = TrainSettings(**on_top(defaults, {**given.given, "resume": False})).with_defaults()
    rules = rules_in_force(run)
    run = renamed(run, lambda name: lasting_name(name, rules))
    return _sized(replace(run, rules=rules, seed=as_seed(run.seed)), given)


def rules_in_force(given: TrainSettings, **changes: Any) -> Rules:
    """Those given, or the resumed run's, or those of the runs that it meets or starts from."""
    folder = RunFolder(given.out)
    folder = folder.of_seed(seeds[0]) if (seeds := folder.seeds()) else folder
    if not given.rules and given.resume and folder.settings.exists():
        return as_rules(folder.load_settings().rules, **changes)
    if given.task:
        return as_rules(TASKS[given.task].rules, **changes)
    agents = list(given.named_opponents)
    if given.start_from:
        start = parse_agent(given.start_from)
        in_folder = start.kind == "path" and start.path.is_dir()  # Its code does not run for this.
        agents.append(RunFolder(start.path).agent if in_folder else given.start_from)
    return rules_for(agents, given.rules, **changes)


def lasting_name(agent: Any, rules: RulesLike = None) -> Any:
    """A name that means the same in every folder and every release."""
    return parse_agent(agent).anchored(as_rules(rules)) if _is_name(agent) else agent


def renamed(settings: TrainSettings, rename: Callable[[str], str]) -> TrainSettings:
    """With another name for each agent and network that the settings name."""

    def new(agent: Any) -> Any:
        return rename(agent) if _is_name(agent) else agent

    names = {"start_from": new(settings.start_from), "network": new(settings.network)}
    return replace(settings, opponent=[*map(new, settings.opponents)] or None, **names)


def _is_name(agent: object) -> TypeGuard[str]:
    return isinstance(agent, str) and agent not in ("", SELF, LEAGUE)


def check_inputs(given: TrainSettings) -> None:
    """Refuse a run that would write over an agent or a network that it reads."""
    out = RunFolder(given.out).path.resolve()
    starts = [] if given.resume else [given.start_from, given.network]
    for name in (*given.named_opponents, *starts):
        if _is_name(name) and (spec := parse_agent(name)).kind in ("path", "file"):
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
    lost = [name for name in run.opponents if _is_lost(name)]
    if lost and not given.opponents:
        raise ValueError(
            f"The run in {run.out} trains against {lost[0]}, which cannot be found from here. "
            "Give it as the opponent again."
        )
    free = {"out", *(name for name, flag in FLAGS.items() if flag.get("free"))}
    for name in sorted(changes.keys() & kept.keys() - free):
        if conflict := _conflict(name, changes.pop(name), kept[name]):
            raise ValueError(f"The run in {run.out} has {conflict}.")
    if lost:
        pairs = zip(given.opponents, run.opponents, strict=True)
        kept["opponent"] = [
            lasting_name(typed, run.rules) if own in lost else own for typed, own in pairs
        ]
    if given.start_from and _is_lost(run.start_from):
        kept["start_from"] = lasting_name(given.start_from, run.rules)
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
    elif name in ("opponent", "start_from"):
        theirs, ours = as_tuple(typed), as_tuple(kept)
        same = len(theirs) == len(ours) and all(map(_means, theirs, ours))
    else:
        same = typed in (kept, None)
    return "" if same else f"{name}={kept}, not {typed}"


def _means(typed: Any, kept: str) -> bool:
    """A bare name fits any version, so that a job can use one command across releases."""
    if _is_lost(kept):
        return typed not in (SELF, LEAGUE)
    if not (_is_name(typed) and _is_name(kept)):
        return bool(typed == kept)
    spec = parse_agent(kept)
    bare = re.sub(r"-v\d+", "", spec.text) if spec.kind == "builtin" else None
    return kept in (typed, lasting_name(typed)) or parse_agent(typed).text.lower() == bare


def _is_lost(agent: object) -> bool:
    """It was a Python object, or its file has moved."""
    try:
        return _is_name(agent) and not factory_for(agent)
    except ValueError:
        return True
