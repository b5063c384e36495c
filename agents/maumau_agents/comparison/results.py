"""What `compare` returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import mean
from typing import Any

from markupsafe import Markup

from .._util.stats import Interval
from ..evaluation import Evaluation
from ..evaluation.report import dict_of, report_of
from ..reporting import (
    Column,
    Estimate,
    Plot,
    Report,
    Reportable,
    Table,
    label,
    percent,
    points,
    render,
    span,
)
from ..reporting.plots import as_element, curve_plot
from .curves import curves_of
from .groups import Run

FEW_SEEDS = 3  # Up to here, an interval is mostly doubt about the spread itself.
UNEQUAL_STEPS = 1.1

_AGAINST = Column("opponent", heading="against")
_METHOD = (
    "Every run plays the same deals, from every seat. The 95% intervals count the spread between "
    "training seeds and the luck of the deals. Each holds for its own figure, not for all at once."
)


@dataclass(frozen=True)
class Group:
    name: str
    opponent: str
    runs: int
    matches: int  # Of each run.
    win_rate: float
    ci95: Interval | None  # None for one run.
    win_rates: tuple[float, ...]  # Of each run.


@dataclass(frozen=True)
class Difference:
    """The win rate of `first` minus that of `second`."""

    first: str
    second: str
    opponent: str
    difference: float
    ci95: Interval | None
    from_seeds: float  # The share of its variance that more matches would not remove.

    @property
    def clear(self) -> bool:
        return self.ci95 is not None and not self.ci95[0] <= 0 <= self.ci95[1]


@dataclass(frozen=True)
class Comparison(Reportable):
    groups: list[Group]  # Each group against each opponent, opponent by opponent.
    differences: list[Difference]  # Each group minus each later one.
    evaluation: Evaluation = field(repr=False)  # Of the single runs.
    _runs: Mapping[str, Sequence[Run]] = field(repr=False, compare=False)

    @property
    def cautions(self) -> list[str]:
        return [*dict.fromkeys([*self._too_few(), *self._unfair()])]

    def report(self) -> Report:
        tables = [table for table in (self._win_rates(), self._differences()) if table.rows]
        plain = report_of("comparison", self.evaluation, self.evaluation, ())
        notes, appendix = [*self.cautions, *plain.cautions], [self._single(), *plain.appendix]
        return plain._replace(tables=tables, cautions=notes, method=_METHOD, appendix=appendix)

    def to_dict(self) -> dict[str, Any]:
        figures = {"groups": self.groups, "differences": self.differences}
        more = {"cautions": self.cautions, "results": self.evaluation}
        return dict_of("comparison", self.evaluation, **figures, **more)

    def spreadsheet(self) -> Table:
        """A row for each group, with its lead over the first group."""
        leads = {
            (d.second, d.opponent): {
                "lead": -d.difference,
                "lead_ci95": d.ci95 and (-d.ci95[1], -d.ci95[0]),
            }
            for d in self.differences
            if d.first == self.groups[0].name
        }
        rows = [{"lead": None} | vars(g) | leads.get((g.name, g.opponent), {}) for g in self.groups]
        for row in rows:
            row |= {key: row.get(key) or (None, None) for key in ("ci95", "lead_ci95")}
        keys = "name", "opponent", "runs", "matches", "win_rate", "ci95", "lead", "lead_ci95"
        return Table("Groups", [*map(Column, keys)], rows)

    def to_html(self) -> str:
        drawn = curves_of(self._runs, self._yardstick)
        svg = Markup(as_element(self.curves())) if drawn else ""
        return render("report/comparison.html", curves=svg, **self.report()._asdict())

    def curves(self, kind: str = "svg") -> bytes:
        """The learning curves as a file of this kind: "svg", "pdf" or "png"."""
        if not (curves := curves_of(self._runs, self._yardstick)):
            raise ValueError("There is no learning curve to draw: the runs have made no reports.")
        return curve_plot(curves, self._yardstick, kind)

    @property
    def _yardstick(self) -> str:
        """The first opponent, if the runs' reports have it."""
        wanted = self.evaluation[0].opponent_full_name.partition("-v")[0]
        return wanted if curves_of(self._runs, wanted) else "greedy"

    def _pattern(self, pattern: str) -> str:
        return pattern + " against {}" * (len(self.groups) > len(self._runs))

    def _win_rates(self) -> Table:
        columns = (
            *(Column("name", heading="group"), _AGAINST, Column("runs", str)),
            *(Column("win_rate", percent), _interval_column(percent)),
            Column("win_rates", lambda rates: span(percent)((min(rates), max(rates))), "range"),
        )
        rates = [
            Estimate(label(self._pattern("{}"), g.name, g.opponent), g.win_rate, g.ci95)
            for g in self.groups
            if g.ci95
        ]
        even = 1 / self.evaluation.setup.rules.num_players
        note = f"The mean over the runs, each in {self.groups[0].matches:,} matches."
        plot = Plot(rates, even, "matches won, %", 100) if rates else None
        return Table("Win rates", columns, [*map(vars, self.groups)], note, plot)

    def _differences(self) -> Table:
        columns = (
            *(Column("first", heading="group"), Column("second", heading="minus"), _AGAINST),
            *(Column("difference", points), _interval_column(points), Column("clear")),
        )
        pattern = self._pattern("{} minus {}")
        leads = [
            Estimate(label(pattern, d.first, d.second, d.opponent), d.difference, d.ci95)
            for d in self.differences
            if d.ci95
        ]
        rows = [vars(d) | {"clear": "yes" if d.clear else "no"} for d in self.differences]
        note = "In percentage points. Clear: the interval excludes zero."
        plot = Plot(leads, 0, "percentage points", 100) if leads else None
        return Table("Differences", columns, rows, note, plot)

    def _single(self) -> Table:
        columns = Column("agent", heading="run"), _AGAINST, Column("win_rate", percent)
        note = "These intervals count the deals alone."
        rows = [*map(vars, self.evaluation)]
        return Table("Each run", (*columns, _interval_column(percent)), rows, note)

    def _too_few(self) -> Iterator[str]:
        for group in self.groups:
            if group.runs == 1:
                yield (
                    f"{group.name} has one run: too few seeds to tell its method from its luck, "
                    "so it has no interval. Train it with --seeds 5."
                )
            elif group.runs <= FEW_SEEDS:
                yield (
                    f"{group.name} has {group.runs} runs: too few seeds to tell much of their "
                    "spread, which makes its intervals wide. Five or more are better."
                )
        for each in self.differences:
            if each.ci95 and not each.clear:
                lacking = "seeds" if each.from_seeds > 0.5 else "seeds or matches"
                yield (
                    f"Too few {lacking} to tell {each.first} from {each.second} against "
                    f"{each.opponent}: a lead of {span(points)(each.ci95)} points would fit."
                )

    def _unfair(self) -> Iterator[str]:
        steps = {}
        digests = {a.name: a.weights_sha256 for a in self.evaluation.setup.agents}
        for name, runs in self._runs.items():
            for run in runs:
                if run.unfinished:
                    fate = "has no agent yet, and is left out" if run.agent is None else ""
                    yield f"{run.name} {fate or 'has not used up its budget'}."
            known = [digests.get(run.name) or run.agent or run.name for run in runs]
            if any(known.count(each) > 1 for each in known):
                yield f"{name} holds one agent twice, so its intervals are too narrow."
            if taken := [run.history.steps for run in runs if run.history]:
                steps[name] = mean(taken)
        if steps and max(steps.values()) > UNEQUAL_STEPS * min(steps.values()):
            listed = ", ".join(f"{name} {count:,.0f}" for name, count in steps.items())
            yield f"The groups have trained for unequal numbers of steps: {listed}."


def _interval_column(show: Callable[[float], str]) -> Column:
    return Column("ci95", lambda ends: span(show)(ends) if ends else "none", "95% interval")
