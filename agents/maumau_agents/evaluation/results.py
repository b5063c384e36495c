"""What `evaluate` and `tournament` return."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..players.errors import Failure
from ..reporting import Report, Reportable, Table
from . import report
from .matchups import Setup
from .metrics import Difference, Rating, Result
from .ratings import circles_in

JSON_VERSION = 2


@dataclass(kw_only=True, eq=False, repr=False)
class Measurement(Reportable):
    """What all measurements by play have in common."""

    setup: Setup
    complete: bool
    failures: list[Failure]
    rounds: int
    endgame_rounds: int
    blocked_rounds: int

    def _as_dict(self, kind: str, **figures: Any) -> dict[str, Any]:
        return {
            "format": f"maumau {kind}",
            "version": JSON_VERSION,
            "complete": self.complete,
            **asdict(self.setup),
            "rules": self.setup.rules.to_dict(),
            "versions": report.versions(),
            "rounds": self.rounds,
            "endgame_rounds": self.endgame_rounds,
            "blocked_rounds": self.blocked_rounds,
            "cautions": list(self.report().cautions),
            **figures,
            "failures": [asdict(failure) for failure in self.failures],
        }

    def _as_report(
        self, kind: str, tables: Sequence[Table], results: Sequence[Result], cautions: Sequence[str]
    ) -> Report:
        forfeits = report.forfeits(self.failures)
        stopped = [] if self.complete else ["Stopped early: only these pairings were finished."]
        return Report(
            title=f"Mau Mau {kind}",
            headline=report.headline(self.setup),
            tables=[table for table in tables if table.rows],
            cautions=[*stopped, *cautions, *report.cautions(results, self.setup), *forfeits],
            method="Each deal is replayed with the agents in every seat. "
            "The intervals are 95% intervals with the deal as their unit.",
            appendix=[report.provenance(self.setup)],
            details=forfeits,
        )


class Evaluation(list[Result], Measurement):
    """A list with each agent's `Result` against each opponent, agent by agent.

    Attributes:
        differences: Each agent's win rate minus each later one's, paired by deal.
        setup: The rules, the seed, and who played.
        complete: False for the `results` of a run that was stopped.
        failures: Each way in which an agent forfeited.
        rounds: All that were played to their end. `endgame_rounds` of them reached the endgame,
            and in `blocked_rounds` nobody went out.

    Example:
        >>> results = evaluate(["expert", "random"], matches=200)
        >>> results.differences[0].ci95[0] > 0, results.rounds > 400
        (True, True)
        >>> results.to_csv().startswith("agent,opponent,")
        True
    """

    differences: list[Difference]
    wins_by_deal: list[NDArray[np.uint8]]  # For each result.

    def __init__(self, results: Iterable[Result] = (), **attributes: Any) -> None:
        super().__init__(results)
        vars(self).update(attributes)

    def report(self) -> Report:
        note = "In percentage points, paired by deal."
        leads = report.differences(self.differences, report.AGENT, "other", note)
        tables = report.win_rates(self, self.setup), leads, report.conduct(self)
        return self._as_report("evaluation", tables, self, [])

    def to_dict(self) -> dict[str, Any]:
        results, differences = [*map(asdict, self)], [*map(asdict, self.differences)]
        return self._as_dict("evaluation", results=results, differences=differences)

    def spreadsheet(self) -> Table:
        return report.every_figure(self)


@dataclass
class Tournament(Measurement):
    """Ratings and pairings. The other attributes are those of an `Evaluation`.

    Attributes:
        ratings: Each agent's `rating` and `ci95` in Elo points above `greedy`, the best first.
            There are none unless the tournament is `complete`.
        results: A `Result` for each pair, in both orders.
        left_out: Each entry of a folder of bots that is no agent, with the reason.

    Example:
        >>> table = tournament(["random"], matches=20)
        >>> table.ratings[0].agent, table.worst["random"].opponent
        ('greedy', 'greedy')
    """

    ratings: list[Rating]
    results: list[Result]
    left_out: dict[str, str]

    @property
    def worst(self) -> dict[str, Result]:
        """Each agent's lowest win rate."""
        ascending = sorted(self.results, key=lambda result: result.win_rate)
        return {result.agent: result for result in reversed(ascending)}

    @property
    def circles(self) -> list[tuple[str, ...]]:
        """In each, every agent clearly beats the next, and the last the first."""
        return circles_in(self.results)

    def __bool__(self) -> bool:
        return bool(self.results)

    def report(self) -> Report:
        tables = [
            report.ratings(self.ratings, self.worst, self.results),
            report.cross_table(self.results, self.ratings, self.setup),
            report.conduct(self.results),
        ]
        cautions = [f"{entry} is left out: {reason}" for entry, reason in self.left_out.items()]
        cautions += [
            f"The results go round in a circle: {one} beats {', which beats '.join([*rest, one])}. "
            "One rating cannot show that, so read the cross table."
            for one, *rest in self.circles
        ]
        return self._as_report("tournament", tables, self.results, cautions)

    def to_dict(self) -> dict[str, Any]:
        return self._as_dict(
            "tournament",
            ratings=[*map(asdict, self.ratings)],
            results=[*map(asdict, self.results)],
            worst_opponents={agent: result.opponent for agent, result in self.worst.items()},
            circles=self.circles,
            left_out=self.left_out,
        )

    def spreadsheet(self) -> Table:
        return report.every_figure(self.results, self.ratings)
