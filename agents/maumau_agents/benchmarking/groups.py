"""Groups of runs: reading them, whether they are samples of one method, and their mean curve."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import NoReturn, TypeAlias

import numpy as np

from .._util.stats import t_quantile
from ..evaluation import Agents
from ..evaluation.matchups import as_list
from ..players.loading.factory import AgentFactory, AgentLike, factory_for
from ..players.loading.folders import is_training_folder
from ..players.loading.spec import parse_agent
from ..reporting.plots import Curve
from ..training.run_dir import RunFolder
from ..training.run_log import Measured, RunLog

UNEQUAL_STEPS = 1.1
ONE_RUN = "one run cannot tell a method from its luck. Train it with --seeds 5."


@dataclass(frozen=True)
class Member:
    """A run of a group, or an agent that is no run and has no log."""

    source: object
    agent: AgentFactory | None  # None until there is one to measure.
    log: RunLog | None = None


Groups: TypeAlias = (
    str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Mapping[str, Agents | list[Member]]
)


def named(groups: Groups) -> dict[str, list[AgentLike | Member]]:
    """What each group is given as, by its name."""
    if isinstance(groups, Mapping):
        pairs = [(str(name), given) for name, given in groups.items()]
    else:
        pairs = [(_name_of(group), group) for group in as_list(groups)]
    found = {}
    for name, given in pairs:
        if name in found:
            raise ValueError(f"Two groups are called {name}.")
        found[name] = as_list(given)
    return found


def _name_of(group: object) -> str:
    if not isinstance(group, str | os.PathLike):
        raise TypeError(f"A group is a folder of runs, not {group!r:.80}. A dict can list runs.")
    return parse_agent(group).name


def path_of(entry: object) -> Path | None:
    spec = parse_agent(entry) if isinstance(entry, str | os.PathLike) else None
    return spec.path if spec and spec.exists else None


def runs_in(folder: Path) -> list[Member]:
    """The run that this folder is, or those that it holds."""
    inside = [folder] if _is_run(folder) else filter(_is_run, folder.glob("[!.]*"))
    return [*map(_stored, sorted(inside, key=_by_number))]


def _is_run(path: Path) -> bool:
    folder = RunFolder(path)
    has_begun = any(file.exists() for file in (folder.log, folder.settings, path / "agent.py"))
    return has_begun or is_training_folder(path)


def _by_number(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)


def _stored(path: Path) -> Member:
    folder, name = RunFolder(path), str(path)
    if (log := folder.read_log()) and not log.agent:  # Its test stands for its agent.
        stand_in = AgentFactory(name, name, _not_kept, rules=log.rules)
        return Member(path, stand_in if log.test else None, log)
    file = next((file for file in (folder.agent, path / "agent.py") if file.exists()), None)
    return Member(path, replace(factory_for(file), name=name) if file else None, log)


def _not_kept(*_: object) -> NoReturn:
    raise ValueError("A run that RunWriter left keeps no agent.")


def flaw_of(logs: Sequence[RunLog]) -> str | None:
    """Why these are no independent samples of one method, if they are not."""
    seeds = [log.seed for log in logs]
    if len(set(seeds)) < len(seeds):
        return f"several of its runs have the seed {max(seeds, key=seeds.count)}."
    tests = [log.test | {"results": None} for log in logs if log.test]  # Those name their run.
    if any(first == second for first, second in combinations(tests, 2)):
        return "two of its runs scored exactly alike, so it seems to hold one agent twice."
    methods = [log.method | {"rules": log.rules} for log in logs]
    keys = dict.fromkeys(key for method in methods for key in method)
    if mixed := [k for k in keys if any(method.get(k) != methods[0].get(k) for method in methods)]:
        return f"its runs differ in {', '.join(mixed)}, so they are not one method."
    # Our own finished runs have one budget, which may be in minutes.
    steps = [log.steps for log in logs if log.steps]
    if not all(log.finished and log.agent for log in logs) and are_unequal(steps):
        return "some of its runs were stopped long before the others."
    return None


def are_unequal(steps: Sequence[float]) -> bool:
    return bool(steps) and max(steps) > UNEQUAL_STEPS * min(steps)


def mean_curve(
    name: str, runs: Iterable[Sequence[Measured]], figure: Callable[[Measured], float | None]
) -> Curve | None:
    """From each run's reports, over the steps that all have reached. They need not be the same."""
    reported = (
        [(report["steps"], value) for report in reports if (value := figure(report)) is not None]
        for reports in runs
    )
    if not (lines := [np.array(line) for line in reported if line]):
        return None
    first, last = max(line[0, 0] for line in lines), min(line[-1, 0] for line in lines)
    steps = np.unique([step for line in lines for step in line[:, 0] if first <= step <= last])
    if not steps.size:
        return None
    values, count = np.array([np.interp(steps, *line.T) for line in lines]), len(lines)
    spread = t_quantile(0.975, count - 1) * values.std(axis=0, ddof=1) if count > 1 else 0 * steps
    return Curve(name, count, steps, values.mean(axis=0), spread / count**0.5)
