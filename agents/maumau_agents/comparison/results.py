"""What `compare` returns, with its tables and its learning curves."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from markupsafe import Markup

from .._util.stats import Interval, excludes_zero, t_quantile
from ..evaluation import Evaluation
from ..evaluation.report import AGAINST, WIN_RATE, differences, row_of
from ..evaluation.results import Measurement
from ..players.loading.factory import AgentFactory
from ..reporting import Column, Plot, Report, Table, blocked_column, percent, points, render, span
from ..reporting.plots import Curve, as_element, curve_plot
from ..training.run_dir import History
from ..training.settings import TrainSettings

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

    Example:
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
        rounds = "rounds", "endgame_rounds", "blocked_rounds", "blocked_share"
        return Table("Groups", [*map(Column, keys + rounds)], [*rows.values()])

    def to_html(self) -> str:
        svg = Markup(as_element(self.curves())) if self._curves()[0] else ""
        return render("report/comparison.html", curves=svg, **self.report()._asdict())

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
