"""`benchmark`: the scores of runs on a task's test deals, beside those of its baselines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import combinations
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from maumau_env import __version__

from .._util.progress import Progress
from .._util.signals import interruptible
from .._util.stats import Interval, Shares, excludes_zero, group_mean
from ..evaluation.report import blocked_column, row_of
from ..play_loop import Isolation
from ..players.loading.factory import AgentFactory, factory_for
from ..reporting import Column, Report, Reportable, Table, percent, points, span
from ..reporting.plots import curve_plot
from ..training.run_log import Measured, RunLog, take_test
from ..training.settings import reading
from ..training.tasks import SEEDS, SUITE, TASKS, Task, task_named
from .groups import ONE_RUN, Groups, Member, flaw_of, mean_curve, named, path_of, runs_in
from .suite import checked_test, exploitability_in, score, shipped

JSON_VERSION = 1

Role: TypeAlias = Literal["run", "baseline", "outside the budget"]
OUTSIDE: Role = "outside the budget"


class Figure(NamedTuple):
    value: float
    ci95: Interval | None


@dataclass(frozen=True)
class Entry:
    """A method's runs, or one finished agent, which has no steps."""

    name: str
    role: Role
    steps: int | None
    figures: dict[str, Figure]  # The first is the score.
    scores: tuple[float, ...]  # Of each run.
    rounds: int
    blocked_rounds: int


@dataclass(frozen=True)
class Lead:
    """The score of `first` minus that of `second`."""

    first: str
    second: str
    difference: float
    ci95: Interval | None
    chance: float  # That a run of the first is better than a run of the second.

    @property
    def clear(self) -> bool:
        return excludes_zero(self.ci95)


@dataclass
class Benchmark(Reportable):
    """Scores on one task.

    Attributes:
        entries: Each method's `name`, `role` and `steps`, the `scores` of its runs, and its
            `figures`, each a `value` with its `ci95`.
        differences: Each method minus each later one, with the `chance` that it is the better.
        cautions: What weakens the figures.

    Examples:
        >>> benchmark(task="duel").citation
        'maumau ..., suite maumau-1, task duel'
    """

    task: Task
    entries: list[Entry]
    differences: list[Lead]
    cautions: list[str]
    _logs: Mapping[str, Sequence[RunLog]] = field(repr=False)

    @property
    def citation(self) -> str:
        """What a paper says of where its figures come from."""
        return f"maumau {__version__}, suite {SUITE}, task {self.task.name}"

    def report(self) -> Report:
        task, rows = self.task, [row_of(entry) | entry.figures for entry in self.entries]
        shown = dict.fromkeys(key for entry in self.entries for key in entry.figures)
        name = Column("name", heading="method")
        count = Column("scores", lambda scores: str(len(scores)), "runs")
        steps = Column("steps", lambda steps: "" if steps is None else f"{steps:,}")
        show = _with_interval("{:.4f}".format if task.exact else percent)
        scores = [Column(key, show) for key in shown if key not in task.opponents]
        wins = [Column(key, _with_interval(percent)) for key in task.opponents]
        lead = "{:+.4f}".format if task.exact else points
        leads = [
            Column("first", heading="method"),
            Column("second", heading="minus"),
            Column("difference", lead),
            Column("ci95", span(lead), "95% interval"),
            Column("ci95", lambda ci95: "yes" if excludes_zero(ci95) else "no", "clear"),
            Column("chance", "{:.0%}".format, "chance to be better"),
        ]
        over_seeds = "The mean over the runs, with its 95% interval over their seeds."
        attack = f" The attack's wins in {task.attack_matches:,} matches: lower is better."
        tables = (
            Table(
                "Scores",
                [name, count, steps, *scores, *blocked_column(rows)],
                rows,
                over_seeds + (attack if "attack" in shown else ""),
            ),
            Table(
                "Win rates", [name, *wins], rows, f"A run plays {task.matches:,} matches with each."
            ),
            Table(
                "Differences",
                leads,
                [*map(vars, self.differences)],
                "Lower is better." if task.exact else "Of the mean, in percentage points.",
            ),
        )
        filled = [table for table in tables if table.rows]
        return Report("Mau Mau benchmark", f"To cite: {self.citation}", filled, self.cautions)

    def to_dict(self) -> dict[str, Any]:
        entries = [
            vars(entry)
            | {"figures": {key: figure._asdict() for key, figure in entry.figures.items()}}
            | {"reports": [log.reports for log in self._logs.get(entry.name, ())]}
            for entry in self.entries
        ]
        return {
            "format": "maumau benchmark",
            "version": JSON_VERSION,
            "task": self.task.to_dict(),
            "rules": self.task.rules.to_dict(),
            "citation": self.citation,
            "cautions": self.cautions,
            "entries": entries,
            "differences": [*map(asdict, self.differences)],
        }

    def spreadsheet(self) -> Table:
        """A row for each figure of each method."""
        rows = [
            vars(entry) | {"runs": len(entry.scores), "figure": key} | figure._asdict()
            for entry in self.entries
            for key, figure in entry.figures.items()
        ]
        keys = "name", "role", "runs", "steps", "figure", "value", "ci95"
        return Table("Figures", [*map(Column, keys)], rows)

    def to_latex(self) -> str:
        return f"{super().to_latex()}% To cite: {self.citation}\n"

    def curves(self, kind: str = "svg") -> bytes:
        """The score on the deals for tuning, as a file of this kind: "svg", "pdf" or "png"."""
        exact = self.task.exact

        def reports(log: RunLog) -> list[Measured]:
            """An exact score needs no deals, so that of the test ends its curve."""
            last = [{"steps": log.steps} | log.test] if exact and log.test else []
            return [*log.reports, *last]

        curves = [
            curve._replace(margins=0 * curve.margins) if _flaw(logs) else curve
            for name, logs in self._logs.items()
            if (curve := mean_curve(name, map(reports, logs), partial(score, self.task)))
        ]
        axis = "exploitability" if exact else "mean win rate, tuning deals"
        return curve_plot(curves, f"{self.task.name}: {axis}", kind, not exact)


def _with_interval(show: Callable[[float], str]) -> Callable[[Figure], str]:
    return lambda figure: (
        show(figure.value) + (f" ({span(show)(figure.ci95)})" if figure.ci95 else "")
    )


@interruptible()
def benchmark(
    methods: Groups = (),
    task: str | None = None,
    *,
    move_seconds: float | None = None,
    in_process: bool = False,
    progress: Progress = False,
) -> Benchmark:
    """Put runs of a task beside its baselines. A run that broke the task's protocol is refused.

    Args:
        methods: Folders of runs, as `train_seeds` or `RunWriter` left them. Any other agent takes
            the test now, and is marked as outside the budget. A mapping gives each a name.
        task: Its name. By default that of the runs.
        move_seconds: For such an agent, as in `evaluate`.
        in_process: Likewise.
        progress: Likewise.

    Returns:
        Each method's figures with their intervals over seeds, and the differences.

    Examples:
        >>> entry = benchmark("greedy", task="small").entries[0]
        >>> entry.name, round(entry.figures["exploitability"].value, 3)
        ('greedy (outside the budget)', 0.229)
    """
    runs, agents = _read(methods)
    own = (log.task.get("name") for logs in runs.values() for log in logs if log.task)
    if not (name := task or next(own, None)):
        raise ValueError(f"Name a task with --task: {', '.join(TASKS)}.")
    chosen = task_named(name)
    baselines, references = shipped(chosen)
    baselines = {f"{name} (baseline)": logs for name, logs in baselines.items()}
    if taken := runs.keys() & baselines.keys():
        raise ValueError(f"Two groups are called {min(taken)}.")
    groups = runs | baselines
    entries = [
        _of_runs(name, "run" if name in runs else "baseline", chosen, logs)
        for name, logs in groups.items()
    ]
    sound = [entry for entry in entries if not _flaw(groups[entry.name])]
    isolation = Isolation(move_seconds, in_process)
    tests = {name: take_test(chosen, agent, progress, isolation) for name, agent in agents.items()}
    entries[len(runs) : len(runs)] = [_of_agent(name, chosen, tests[name]) for name in tests]
    entries += [_of_agent(name, chosen, test) for name, test in references.items()]
    leads = [_lead(chosen, *pair) for pair in combinations(sound, 2)]
    return Benchmark(chosen, entries, leads, _cautions(chosen, groups), groups)


def _read(methods: Groups) -> tuple[dict[str, list[RunLog]], dict[str, AgentFactory]]:
    """A folder stands for its runs. Anything else is a finished agent, and so is a run's file."""
    runs, agents = {}, {}
    for name, given in named(methods).items():
        found = [runs_in(path) if path and path.is_dir() else [] for path in map(path_of, given)]
        if found and all(found):
            runs[name] = [_log_of(run) for folder in found for run in folder]
        elif len(given) == 1 and not isinstance(given[0], Member):
            agents[name] = factory_for(given[0])
        else:
            raise ValueError(f"{name} must be folders of runs, or one agent.")
    return runs, agents


def _log_of(run: Member) -> RunLog:
    if not (run.log and run.log.task):
        raise ValueError(
            f"{run.source} was not trained with --task. "
            "To score its agent outside the budget, name the agent's file."
        )
    return run.log


def _figures(task: Task, test: Measured) -> dict[str, Figure]:
    """Of one agent, with the intervals of the deals."""
    rates = {name: test["wins"][name] for name in task.opponents}
    if not task.exact:
        attack = {"attack": test["attack"]} if "attack" in test else {}
        rates = {"mean": test["mean"], "worst": min(rates.values())} | attack | rates
    figures = {name: Figure(rate, (low, high)) for name, (rate, low, high) in rates.items()}
    exact = {"exploitability": Figure(exploitability_in(test), None)} if task.exact else {}
    return exact | figures


def _of_agent(name: str, task: Task, test: Measured) -> Entry:
    figures, rounds = _figures(task, test), (test["rounds"], test["blocked_rounds"])
    scores = (next(iter(figures.values())).value,)
    return Entry(f"{name} ({OUTSIDE})", OUTSIDE, None, figures, scores, *rounds)


def _of_runs(name: str, role: Role, task: Task, logs: Sequence[RunLog]) -> Entry:
    each, rounds, blocked = [], 0, 0
    for log in logs:
        with reading(f"Seed {log.seed} of {name}"):
            each.append(_figures(task, test := checked_test(task, log)))
            rounds, blocked = rounds + test["rounds"], blocked + test["blocked_rounds"]
    values = {k: [run[k].value for run in each] for k in each[0] if all(k in run for run in each)}
    figures = {}
    for key, samples in values.items():
        value, ci95, _ = group_mean(_by_deal(task, samples))
        figures[key] = Figure(value, None if _flaw(logs) else ci95)
    steps, scores = max(log.steps for log in logs), tuple(next(iter(values.values())))
    return Entry(name, role, steps, figures, scores, rounds, blocked)


def _by_deal(task: Task, scores: Sequence[float]) -> Shares:
    """The test deals are a part of the task, so they add no luck: each has its run's score."""
    return np.broadcast_to(np.array(scores)[:, np.newaxis], (len(scores), task.matches))


def _lead(task: Task, first: Entry, second: Entry) -> Lead:
    """The chance is the probability of improvement (Agarwal et al., 2021). A tie counts half."""
    difference, ci95, _ = group_mean(_by_deal(task, first.scores), _by_deal(task, second.scores))
    higher = float(np.sign(np.subtract.outer(first.scores, second.scores)).mean() + 1) / 2
    return Lead(first.name, second.name, difference, ci95, 1 - higher if task.exact else higher)


def _flaw(logs: Sequence[RunLog]) -> str | None:
    return ONE_RUN if len(logs) == 1 else flaw_of(logs)


def _cautions(task: Task, groups: Mapping[str, Sequence[RunLog]]) -> list[str]:
    cautions = []
    for name, logs in groups.items():
        if flaw := _flaw(logs):
            cautions.append(f"{name} has no interval: {flaw}")
        elif (seeds := sorted(log.seed for log in logs)) != list(SEEDS):
            cautions.append(f"{name} has the seeds {seeds}, and the task asks for {list(SEEDS)}.")
    return cautions
