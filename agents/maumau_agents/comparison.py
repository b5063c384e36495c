"""`compare`: groups of training runs, all against the same opponents and on the same deals."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Any, TypeAlias

import numpy as np
from markupsafe import Markup

from maumau_env import RulesLike

from ._util.stats import Interval, excludes_zero, group_mean, t_quantile
from .evaluation import GREEDY, Agents, Evaluation, checked_matches, evaluate
from .evaluation.arena import ROUND_COUNTS
from .evaluation.matchups import AgentInfo, as_list
from .evaluation.report import AGAINST, WIN_RATE, Measurement, blocked_column, differences, row_of
from .players.loading.factory import AgentFactory, AgentLike, factory_for
from .players.loading.folders import is_training_folder
from .players.loading.spec import parse_agent
from .reporting import Column, Report, Table, percent, points, render, span
from .reporting.plots import Curve, Plot, as_element, curve_plot
from .training.run_dir import History, RunFolder
from .training.settings import TrainSettings

MOST_MATCHES = 10**8  # Of all runs together, against one opponent. Each deal's result is kept.
UNEQUAL_STEPS = 1.1
# These settings do not change what is learnt. A network counts by its code, not by its path.
_INCIDENTAL = {"seed", "device", "threads", "move_seconds", "in_process", "network"}
_INCIDENTAL |= {"reports", "report_matches", "exact", "checkpoint_seconds"}
FEW_SEEDS = 3  # Up to here, an interval is mostly doubt about the spread itself.

_METHOD = (
    "Every run plays the same deals, from every seat. The 95% intervals count the spread between "
    "training seeds and the luck of the deals. Each holds for its own figure, not for all at once."
)


@dataclass(frozen=True)
class Member:
    """A run of a group. An agent that is no training folder has no settings and no history."""

    source: object
    agent: AgentFactory | None  # None until its first checkpoint.
    settings: TrainSettings | None = None
    history: History | None = None

    @property
    def unfinished(self) -> bool:
        if not (self.settings and self.history):
            return False
        return self.settings.progress(self.history.steps, self.history.seconds) < 1


Groups: TypeAlias = (
    str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Mapping[str, Agents | list[Member]]
)


@dataclass(frozen=True)
class Group:
    """A group's mean win rate against one opponent."""

    name: str
    opponent: str
    runs: int
    matches: int  # Of each run.
    win_rate: float
    ci95: Interval | None  # None unless the runs are samples of one method.
    win_rates: tuple[float, ...]  # Of each run.
    rounds: int
    endgame_rounds: int
    blocked_rounds: int


@dataclass(frozen=True)
class GroupDifference:
    """The win rate of `first` minus that of `second`."""

    first: str
    second: str
    opponent: str
    difference: float
    ci95: Interval | None
    from_seeds: float  # The share of its variance that more matches would not remove.

    @property
    def clear(self) -> bool:
        return excludes_zero(self.ci95)


@dataclass
class Comparison(Measurement):
    """Groups of runs, compared. The other attributes are those of an `Evaluation`.

    Attributes:
        groups: Each group's `win_rate` and `ci95` against each opponent, opponent by opponent.
        differences: Each group minus each later one: `first`, `second`, `difference`, `ci95`.
        evaluation: The results of the single runs.

    Examples:
        >>> result = compare({"a": ["expert-v1", "expert-v2"], "b": "random"}, matches=100)
        >>> result.cautions[0]
        'b has no interval: one run cannot tell a method from its luck. Train it with --seeds 5.'
    """

    groups: list[Group]
    differences: list[GroupDifference]
    evaluation: Evaluation = field(repr=False)
    _members: Mapping[str, Sequence[Member]] = field(repr=False, compare=False)
    _flaws: Sequence[str] = field(repr=False)

    @property
    def cautions(self) -> list[str]:
        """What weakens the comparison."""
        few = [
            f"{group.name} has {group.runs} runs: too few seeds to tell much of their spread, "
            "which makes its intervals wide. Five or more are better."
            for group in self.groups
            if group.ci95 and group.runs <= FEW_SEEDS
        ]
        unclear = [
            f"Too few {'seeds' if d.from_seeds > 0.5 else 'seeds or matches'} to tell {d.first} "
            f"from {d.second} against {d.opponent}: "
            f"a lead of {span(points)(d.ci95)} points would fit."
            for d in self.differences
            if d.ci95 and not d.clear
        ]
        return [*dict.fromkeys([*self._flaws, *few, *unclear])]

    def report(self) -> Report:
        first = Column("first", heading="group")
        tables = (
            self._win_rates(),
            differences(self.differences, first, "second", "In percentage points."),
        )
        report = self._as_report("comparison", tables, self.evaluation, self.cautions)
        rows = [*map(row_of, self.evaluation)]
        columns = Column("agent", heading="run"), AGAINST, *WIN_RATE, *blocked_column(rows)
        runs = Table("Each run", columns, rows, "These intervals count the deals alone.")
        return report._replace(method=_METHOD, appendix=[runs, *report.appendix])

    def to_dict(self) -> dict[str, Any]:
        return self._as_dict(
            "comparison",
            groups=[*map(asdict, self.groups)],
            differences=[*map(asdict, self.differences)],
            results=[*map(asdict, self.evaluation)],
        )

    def spreadsheet(self) -> Table:
        """A row for each group, with its lead over the first group."""
        rows = {
            (g.name, g.opponent): row_of(g) | {"lead": None, "lead_ci95": None} for g in self.groups
        }
        for d in self.differences:
            if d.first == self.groups[0].name:
                ends = d.ci95 and (-d.ci95[1], -d.ci95[0])
                rows[d.second, d.opponent] |= {"lead": -d.difference, "lead_ci95": ends}
        keys = "name", "opponent", "runs", "matches", "win_rate", "ci95", "lead", "lead_ci95"
        columns = [*map(Column, [*keys, *ROUND_COUNTS, "blocked_share"])]
        return Table("Groups", columns, [*rows.values()])

    def to_html(self) -> str:
        if not self._curves()[0]:
            return super().to_html()
        curves = Markup(as_element(self.curves()))
        return render("report/report.html", curves=curves, **self.report()._asdict())

    def curves(self, kind: str = "svg") -> bytes:
        """The learning curves as a file of this kind: "svg", "pdf" or "png"."""
        curves, opponent = self._curves()
        if not curves:
            raise ValueError("There is no learning curve to draw: the runs have made no reports.")
        return curve_plot(curves, opponent, kind)

    def _curves(self) -> tuple[list[Curve], str]:
        """Against the first opponent if the runs' reports have it, and else against greedy."""
        banded = {group.name for group in self.groups if group.ci95}
        for opponent in self.evaluation[0].opponent_full_name.partition("-v")[0], "greedy":
            curves = [
                curve if name in banded else curve._replace(margins=0 * curve.margins)
                for name, runs in self._members.items()
                if (curve := mean_curve(name, [r.history for r in runs if r.history], opponent))
            ]
            if curves:
                break
        return curves, opponent

    def _win_rates(self) -> Table:
        rows, even = [*map(row_of, self.groups)], 1 / self.setup.rules.num_players
        extremes = Column("win_rates", lambda all_: span(percent)((min(all_), max(all_))), "range")
        columns = Column("name", heading="group"), AGAINST, Column("runs", str), *WIN_RATE, extremes
        label = "{name} against {opponent}" if len(rows) > len(self._members) else "{name}"
        note = f"The mean over the runs, each in {self.groups[0].matches:,} matches."
        plot = Plot(rows, "win_rate", label, even, "matches won, %")
        return Table("Win rates", [*columns, *blocked_column(rows)], rows, note, plot)


def mean_curve(name: str, histories: Sequence[History], opponent: str) -> Curve | None:
    """Over the steps that all runs have reached. They need not report at the same ones."""
    reported = (
        [(r["steps"], r["wins"][opponent][0]) for r in history.reports if opponent in r["wins"]]
        for history in histories
    )
    if not (lines := [np.array(line) for line in reported if line]):
        return None
    first, last = max(line[0, 0] for line in lines), min(line[-1, 0] for line in lines)
    steps = np.unique([step for line in lines for step in line[:, 0] if first <= step <= last])
    if not steps.size:
        return None
    rates, runs = np.array([np.interp(steps, *line.T) for line in lines]), len(lines)
    spread = t_quantile(0.975, runs - 1) * rates.std(axis=0, ddof=1) if runs > 1 else 0 * steps
    return Curve(name, runs, steps, rates.mean(axis=0), spread / runs**0.5)


def compare(
    groups: Groups,
    against: Agents = (GREEDY,),
    rules: RulesLike = None,
    matches: int = 10_000,
    seed: int | None = 0,
    executor: Executor | None = None,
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

    Examples:
        >>> result = compare({"strong": ["expert-v1", "expert-v2"], "weak": "random"}, matches=100)
        >>> [(group.runs, group.ci95 is None) for group in result.groups]
        [(2, False), (1, True)]
    """
    members = read_groups(groups)
    agents: list[AgentFactory] = []
    places = {}  # Where each group's agents stand among them all.
    for name, runs in members.items():
        first = len(agents)
        agents += [run.agent for run in runs if run.agent]
        places[name] = slice(first, len(agents))
    if checked_matches(matches) * len(agents) > MOST_MATCHES:
        raise ValueError(f"matches times the {len(agents)} runs must be at most {MOST_MATCHES:,}.")
    played = evaluate(agents, against, rules, matches, seed, executor, **options)

    flaws = {}
    for name, place in places.items():
        if flaw := _flaw([run for run in members[name] if run.agent], played.setup.agents[place]):
            flaws[name] = f"{name} has no interval: {flaw}"
    rates, leads = _figures(played, places, len(played) // len(agents), flawed={*flaws})
    shared = {field.name: getattr(played, field.name) for field in fields(Measurement)}
    return Comparison(rates, leads, played, members, [*flaws.values(), *_unfair(members)], **shared)


def _figures(
    played: Evaluation, places: Mapping[str, slice], opponents: int, flawed: set[str]
) -> tuple[list[Group], list[GroupDifference]]:
    rates, leads = [], []
    for number, any_run in enumerate(played[:opponents]):
        opponent, wins = any_run.opponent, np.array(played.wins_by_deal[number::opponents])
        shares = {name: wins[place] / any_run.players for name, place in places.items()}
        for name, place in places.items():
            results = played[number::opponents][place]
            rate, ci95, _ = group_mean(shares[name])
            ci95 = None if name in flawed else ci95
            singles = tuple(result.win_rate for result in results)
            rounds = (sum(getattr(result, key) for result in results) for key in ROUND_COUNTS)
            rates.append(
                Group(name, opponent, len(results), any_run.matches, rate, ci95, singles, *rounds)
            )
        for first, second in combinations(shares, 2):
            lead, ci95, from_seeds = group_mean(shares[first], shares[second])
            ci95 = None if flawed & {first, second} else ci95
            leads.append(GroupDifference(first, second, opponent, lead, ci95, from_seeds))
    return rates, leads


def _flaw(runs: Sequence[Member], agents: Sequence[AgentInfo]) -> str | None:
    """Why these are no independent samples of one method, if they are not."""
    if len(runs) == 1:
        return "one run cannot tell a method from its luck. Train it with --seeds 5."
    if len(set(map(_identity, runs, agents))) < len(runs):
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


def _identity(run: Member, agent: AgentInfo) -> object:
    """Equal for copies of one agent. One file may hold several, by name or by a program's flags."""
    spec = run.agent.spec if run.agent else None
    if agent.weights_sha256 or spec is None:
        return agent.weights_sha256 or id(run.source)
    return (
        (agent.sha256, spec.attribute) if agent.sha256 and spec.kind != "cmd" else agent.full_name
    )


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
    if isinstance(groups, Mapping):
        named = [(str(name), given) for name, given in groups.items()]
    else:
        named = [(_name_of(group), group) for group in as_list(groups)]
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


def _name_of(group: object) -> str:
    if not isinstance(group, str | os.PathLike):
        raise TypeError(f"A group is a folder of runs, not {group!r:.80}. A dict can list runs.")
    return parse_agent(group).name


def _members(entry: AgentLike | Member) -> list[Member]:
    """From a run's folder or agent file, from a folder of runs, or from any agent."""
    if isinstance(entry, Member):
        return [entry]
    spec = parse_agent(entry) if isinstance(entry, str | os.PathLike) else None
    if spec and spec.kind in ("path", "file") and spec.exists:
        if spec.path.is_dir():
            inside = [spec.path] if _is_run(spec.path) else filter(_is_run, spec.path.glob("[!.]*"))
            return [*map(_stored, sorted(inside, key=_by_number))]
        folder = spec.path.parent
        if is_training_folder(folder) and RunFolder(folder).agent.name == spec.path.name:
            return [_stored(folder)]
    return [Member(entry, factory_for(entry))]


def _is_run(path: Path) -> bool:
    has_begun = (path / "settings.json").exists() or (path / "agent.py").exists()
    return has_begun or is_training_folder(path)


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
