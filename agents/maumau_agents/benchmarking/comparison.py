"""`compare`: groups of training runs, all against the same opponents and on the same deals."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from itertools import combinations
from statistics import mean
from typing import Any

import numpy as np
from markupsafe import Markup

from maumau_env import Rules, RulesLike

from .._util.stats import Interval, excludes_zero, group_mean
from ..evaluation import GREEDY, AgentRegistry, Agents, Evaluation, checked_matches, evaluate
from ..evaluation.arena import ROUND_COUNTS
from ..evaluation.matchups import AgentInfo, Setup
from ..evaluation.metrics import Result
from ..evaluation.report import AGAINST, WIN_RATE, Measurement, blocked_column, differences, row_of
from ..players.baselines.registry import full_name
from ..players.loading.factory import AgentLike, factory_for, rules_for
from ..players.loading.folders import is_training_folder
from ..reporting import Column, Report, Table, percent, points, render, span
from ..reporting.plots import Curve, Plot, as_element, curve_plot
from ..training.run_dir import RunFolder
from ..training.run_log import Measured
from ..training.settings import reading
from .groups import (
    ONE_RUN,
    Groups,
    Member,
    are_unequal,
    flaw_of,
    mean_curve,
    named,
    path_of,
    runs_in,
)

MATCHES = 10_000
MOST_MATCHES = 10**8  # Of all runs together, against one opponent. Each deal's result is kept.
FEW_SEEDS = 3  # Up to here, an interval is mostly doubt about the spread itself.

_METHOD = (
    "Every run plays the same deals, from every seat. The 95% intervals count the spread between "
    "training seeds and the luck of the deals. Each holds for its own figure, not for all at once."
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
        return curve_plot(curves, f"matches won against {opponent}", kind)

    def _curves(self) -> tuple[list[Curve], str]:
        """Against the first opponent if the runs' reports have it, and else against greedy."""
        banded = {group.name for group in self.groups if group.ci95}
        reports = {
            name: [run.log.reports for run in runs if run.log]
            for name, runs in self._members.items()
        }
        first, rules = self.evaluation[0].opponent_full_name, self.setup.rules
        for opponent in first, "greedy":
            curves = [
                curve if name in banded else curve._replace(margins=0 * curve.margins)
                for name, runs in reports.items()
                if (curve := mean_curve(name, runs, partial(_win_rate, opponent, rules)))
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


def _win_rate(opponent: str, rules: Rules, report: Measured) -> float | None:
    """Only a task's reports name their opponents with a version."""
    rates = {full_name(name, rules): rate for name, (rate, _, _) in report["wins"].items()}
    return rates.get(opponent)


def compare(
    groups: Groups,
    against: Agents = (GREEDY,),
    rules: RulesLike = None,
    matches: int = MATCHES,
    seed: int | None = 0,
    executor: Executor | None = None,
    **options: Any,
) -> Comparison:
    """Which way of training is better? The intervals count the training seeds and the deals.

    A group has an interval only if it is two or more runs that differ in their seed alone.
    The code of a run's custom network is run. A run that `RunWriter` left keeps no agent, so with
    such a run, all are compared by their stored results on one task's test deals.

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
    runs: list[Member] = []
    places = {}  # Where each group's runs stand among them all.
    for name, group in members.items():
        first = len(runs)
        runs += [run for run in group if run.agent]
        places[name] = slice(first, len(runs))
    agents, notes = [run.agent for run in runs if run.agent], [*_unfair(members)]
    if checked_matches(matches) * len(agents) > MOST_MATCHES:
        raise ValueError(f"matches times the {len(agents)} runs must be at most {MOST_MATCHES:,}.")
    if written := next((run for run in runs if run.log and not run.log.agent), None):
        why = f"{written.source} keeps no agent, so the results are those of its task's test"
        other_rules = rules_for(agents, rules) != rules_for(agents)
        if other_rules or (matches, seed) != (MATCHES, 0) or options.get("save_matches"):
            raise ValueError(f"{why}: its rules, matches and seed hold, and no match is saved.")
        played, notes = _stored_results(runs, against, why), [f"{why}.", *notes]
    else:
        played = evaluate(agents, against, rules, matches, seed, executor, **options)

    flaws = {}
    for name, place in places.items():
        if flaw := _flaw(runs[place], played.setup.agents[place]):
            flaws[name] = f"{name} has no interval: {flaw}"
    rates, leads = _figures(played, places, len(played) // len(agents), flawed={*flaws})
    shared = {field.name: getattr(played, field.name) for field in fields(Measurement)}
    return Comparison(rates, leads, played, members, [*flaws.values(), *notes], **shared)


def _stored_results(runs: Sequence[Member], against: Agents, why: str) -> Evaluation:
    """What `evaluate` gave when each of these runs took its test."""
    opponents, results, wins = AgentRegistry().enter(against, "against"), [], []
    task = next(run.log.task for run in runs if run.log and not run.log.agent)
    for run in runs:
        if not (run.log and run.log.test and task and run.log.task == task):
            raise ValueError(f"{why}, which {run.source} has not taken. Use maumau benchmark.")
        with reading(f"The test of {run.source}"):
            rules, seed = run.log.rules, run.log.test["seed"]
            stored = {result["opponent_full_name"]: result for result in run.log.test["results"]}
        for opponent in opponents:
            if not (opponent.builtin and (result := stored.get(opponent.under(rules).full_name))):
                raise ValueError(f"{why}, against {', '.join(stored)}, and not {opponent.name}.")
            values = result | {key: tuple(v) for key, v in result.items() if isinstance(v, list)}
            wins.append(np.array([*values.pop("wins_by_deal")], np.uint8))
            results.append(Result(**values | {"agent": str(run.source), "opponent": opponent.name}))
    agents = tuple(AgentInfo(str(run.source), str(run.source), None) for run in runs)
    setup = Setup(rules, seed, results[0].matches, "raise", agents)
    totals = {key: sum(getattr(result, key) for result in results) for key in ROUND_COUNTS}
    return Evaluation(
        results,
        wins_by_deal=wins,
        differences=[],
        setup=setup,
        complete=True,
        failures=[],
        **totals,
    )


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
        return ONE_RUN
    if len(set(map(_identity, runs, agents))) < len(runs):
        return "it holds one agent twice."
    return flaw_of([run.log for run in runs if run.log])


def _identity(run: Member, agent: AgentInfo) -> object:
    """Equal for copies of one agent. One file may hold several, by name or by a program's flags."""
    spec = run.agent.spec if run.agent else None
    if agent.weights_sha256 or spec is None:
        return agent.weights_sha256 or id(run.source)
    return (
        (agent.sha256, spec.attribute) if agent.sha256 and spec.kind != "cmd" else agent.full_name
    )


def _unfair(members: Mapping[str, Sequence[Member]]) -> Iterator[str]:
    steps = {}
    for name, runs in members.items():
        for run in runs:
            if run.agent is None:
                yield f"{run.source} has no agent yet, and is left out."
            elif run.log and not run.log.finished:
                yield f"{run.source} has not used up its budget."
        if taken := [run.log.steps for run in runs if run.agent and run.log and run.log.steps]:
            steps[name] = mean(taken)
    if are_unequal([*steps.values()]):
        listed = ", ".join(f"{name} {count:,.0f}" for name, count in steps.items())
        yield f"The groups have trained for unequal numbers of steps: {listed}."


def read_groups(groups: Groups) -> dict[str, list[Member]]:
    """The runs that each group's name stands for."""
    found = {}
    for name, entries in named(groups).items():
        found[name] = [run for entry in entries for run in _members(entry)]
        if all(run.agent is None for run in found[name]):
            raise ValueError(f"{name} holds no trained agent.")
    if not found:
        raise ValueError("groups must name at least one folder of runs.")
    return found


def _members(entry: AgentLike | Member) -> list[Member]:
    """From a run's folder or agent file, from a folder of runs, or from any agent."""
    if isinstance(entry, Member):
        return [entry]
    if path := path_of(entry):
        if path.is_dir():
            return runs_in(path)
        if is_training_folder(path.parent) and RunFolder(path.parent).agent.name == path.name:
            return runs_in(path.parent)
    return [Member(entry, factory_for(entry))]
