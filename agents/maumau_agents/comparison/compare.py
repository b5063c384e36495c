"""`compare`: every run of every group against the same opponents, on the same deals."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import fields, replace
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Any, TypeAlias

import numpy as np

from maumau_env import RulesLike

from .._util.progress import Progress
from .._util.stats import group_mean
from ..evaluation import GREEDY, Agents, Evaluation, checked_matches, evaluate
from ..evaluation.matchups import as_list
from ..evaluation.results import Measurement
from ..players.loading.factory import AgentLike, factory_for
from ..players.loading.folders import is_training_folder
from ..players.loading.spec import parse_agent
from ..training.run_dir import RunFolder
from .results import Comparison, Group, GroupDifference, Member

Groups: TypeAlias = (
    str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Mapping[str, Agents | list[Member]]
)

MOST_MATCHES = 10**8  # Of all runs together, against one opponent. Each deal's result is kept.
UNEQUAL_STEPS = 1.1
# These settings do not change what is learnt. A network counts by its code, not by its path.
_INCIDENTAL = {"seed", "device", "threads", "move_seconds", "in_process", "network"}
_INCIDENTAL |= {"reports", "report_matches", "exact", "checkpoint_seconds"}


def compare(
    groups: Groups,
    against: Agents = (GREEDY,),
    rules: RulesLike = None,
    matches: int = 10_000,
    seed: int | None = 0,
    executor: Executor | None = None,
    *,
    progress: Progress = False,
    **options: Any,
) -> Comparison:
    """Which way of training is better? The intervals count the training seeds and the deals.

    A group has an interval only if it is two or more runs that differ in their seed alone.
    The code of a run's custom network is run.

    Args:
        groups: Folders of runs, as `train_seeds` makes them. A mapping gives each group a name,
            and may list its runs, or any agents.
        rules: By default those that the runs were trained under.
        matches: For each run against each opponent.
        **options: These and the other arguments are those of `evaluate`.

    Returns:
        Each group's mean win rate, and the difference between every two groups.

    Example:
        >>> result = compare({"strong": ["expert-v1", "expert-v2"], "weak": "random"}, matches=100)
        >>> [(group.runs, group.ci95 is None) for group in result.groups]
        [(2, False), (1, True)]
    """
    members = read_groups(groups)
    trained = {name: [run for run in runs if run.agent] for name, runs in members.items()}
    agents = [run.agent for runs in trained.values() for run in runs if run.agent]
    if checked_matches(matches) * len(agents) > MOST_MATCHES:
        raise ValueError(f"matches times the {len(agents)} runs must be at most {MOST_MATCHES:,}.")
    played = evaluate(agents, against, rules, matches, seed, executor, progress=progress, **options)

    infos = iter(played.setup.agents)
    flaws = {
        name: flaw
        for name, runs in trained.items()
        if (flaw := _flaw(runs, [next(infos).weights_sha256 for _ in runs]))
    }
    cautions = [f"{name} has no interval: {flaw}" for name, flaw in flaws.items()]
    shared = {field.name: getattr(played, field.name) for field in fields(Measurement)}
    rates, leads = _figures(played, {name: len(runs) for name, runs in trained.items()}, {*flaws})
    return Comparison(rates, leads, played, members, [*cautions, *_unfair(members)], **shared)


def _figures(
    played: Evaluation, sizes: Mapping[str, int], flawed: set[str]
) -> tuple[list[Group], list[GroupDifference]]:
    opponents, rates, leads = len(played) // sum(sizes.values()), [], []
    for place in range(opponents):
        opponent, rows, shares = (
            played[place].opponent,
            iter(range(place, len(played), opponents)),
            {},
        )
        for name, size in sizes.items():
            own = [next(rows) for _ in range(size)]
            results = [played[row] for row in own]
            shares[name] = np.array([played.wins_by_deal[row] for row in own]) / results[0].players
            rate, ci95, _ = group_mean(shares[name])
            rates.append(
                Group(
                    name=name,
                    opponent=opponent,
                    runs=size,
                    matches=results[0].matches,
                    win_rate=rate,
                    ci95=None if name in flawed else ci95,
                    win_rates=tuple(result.win_rate for result in results),
                    rounds=sum(result.rounds for result in results),
                    endgame_rounds=sum(result.endgame_rounds for result in results),
                    blocked_rounds=sum(result.blocked_rounds for result in results),
                )
            )
        for first, second in combinations(shares, 2):
            lead, ci95, from_seeds = group_mean(shares[first], shares[second])
            ci95 = None if flawed & {first, second} else ci95
            leads.append(GroupDifference(first, second, opponent, lead, ci95, from_seeds))
    return rates, leads


def _flaw(runs: Sequence[Member], weights: Sequence[str | None]) -> str | None:
    """Why these are no independent samples of one method, if they are not."""
    if len(runs) == 1:
        return "one run cannot tell a method from its luck. Train it with --seeds 5."
    identities = [
        digest or run.agent.sha256 or (run.agent.full_name if run.agent.spec else id(run.source))
        for run, digest in zip(runs, weights, strict=True)
        if run.agent
    ]
    if len(set(identities)) < len(runs):
        return "it holds one agent twice."
    seeds = [run.settings.seed for run in runs if run.settings]
    if len(set(seeds)) < len(seeds):
        return f"several of its runs have the seed {max(seeds, key=seeds.count)}."
    methods = [_method(run) for run in runs if run.settings]
    keys = dict.fromkeys(key for method in methods for key in method)
    if mixed := [k for k in keys if any(method.get(k) != methods[0].get(k) for method in methods)]:
        return f"its runs differ in {', '.join(mixed)}, so they are not one method."
    steps = [run.history.steps for run in runs if run.history]
    if any(run.unfinished for run in runs) and steps and max(steps) > UNEQUAL_STEPS * min(steps):
        return "some of its runs were stopped long before the others."
    return None


def _method(run: Member) -> dict[str, Any]:
    settings = run.settings.to_dict() if run.settings else {}
    code = run.agent.sha256 if run.agent and settings.get("network") else None
    return {key: settings[key] for key in settings if key not in _INCIDENTAL} | {"network": code}


def _unfair(members: Mapping[str, Sequence[Member]]) -> Iterator[str]:
    steps = {}
    for name, runs in members.items():
        for run in runs:
            if run.agent is None:
                yield f"{run.source} has no agent yet, and is left out."
            elif run.unfinished:
                yield f"{run.source} has not used up its budget."
        if taken := [run.history.steps for run in runs if run.history]:
            steps[name] = mean(taken)
    if steps and max(steps.values()) > UNEQUAL_STEPS * min(steps.values()):
        listed = ", ".join(f"{name} {count:,.0f}" for name, count in steps.items())
        yield f"The groups have trained for unequal numbers of steps: {listed}."


def read_groups(groups: Groups) -> dict[str, list[Member]]:
    """The runs that each group's name stands for."""
    named: list[tuple[str, Any]]
    if isinstance(groups, Mapping):
        named = [(str(name), given) for name, given in groups.items()]
    else:
        named = [*map(_labelled, [groups] if isinstance(groups, str | os.PathLike) else groups)]
    found: dict[str, list[Member]] = {}
    for name, given in named:
        if name in found:
            raise ValueError(f"Two groups are called {name}.")
        found[name] = [run for entry in as_list(given) for run in _members(entry)]
        if all(run.agent is None for run in found[name]):
            raise ValueError(f"{name} holds no trained agent.")
    if not found:
        raise ValueError("groups must name at least one folder of runs.")
    return found


def _labelled(group: str | os.PathLike[str]) -> tuple[str, AgentLike]:
    if not isinstance(group, str | os.PathLike):
        raise TypeError(f"A group is a folder of runs, not {group!r:.80}. A dict can list runs.")
    return parse_agent(group).name, group


def _members(entry: AgentLike | Member) -> list[Member]:
    """From a run's folder or agent file, from a folder of runs, or from any agent."""
    if isinstance(entry, Member):
        return [entry]
    spec = parse_agent(entry) if isinstance(entry, str | os.PathLike) else None
    if spec and spec.kind in ("path", "file") and spec.exists:
        if spec.path.is_dir():
            inside = [spec.path] if _is_run(spec.path) else filter(_is_run, spec.path.glob("[!.]*"))
            return [*map(_stored, sorted(inside, key=_by_number))]
        if (
            is_training_folder(folder := spec.path.parent)
            and RunFolder(folder).agent.name == spec.path.name
        ):
            return [_stored(folder)]
    return [Member(entry, factory_for(entry))]


def _is_run(path: Path) -> bool:
    return is_training_folder(path) or any(
        (path / n).exists() for n in ("settings.json", "agent.py")
    )


def _by_number(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)


def _stored(path: Path) -> Member:
    folder = RunFolder(path)
    file = next((file for file in (folder.agent, path / "agent.py") if file.exists()), None)
    return Member(
        source=path,
        agent=replace(factory_for(file), name=str(path)) if file else None,
        settings=folder.load_settings() if folder.settings.exists() else None,
        history=folder.load()[0] if folder.checkpoint.exists() else None,
    )
