"""What a run returns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._util.signals import Interrupted
from ..reporting import Report, Reportable, Table
from .metrics import Difference, Rating, Result
from .playing.failures import BotError, Failure
from .ratings import circles_in
from .report import cross_table, dict_of, differences, every_figure, ratings, report_of, win_rates
from .schedule import Setup


class Evaluation(list[Result], Reportable):
    """A list with each agent's `Result` against each opponent, agent by agent."""

    setup: Setup
    differences: list[Difference]  # Each agent minus each later one.
    failures: list[Failure]  # Each way in which an agent forfeited.
    complete: bool
    wins_by_deal: list[NDArray[np.uint8]]  # For each result.

    def report(self) -> Report:
        tables = win_rates(self, self.setup), differences(self.differences)
        return report_of("evaluation", self, self, tables)

    def to_dict(self) -> dict[str, Any]:
        return dict_of("evaluation", self, results=self, differences=self.differences)

    def spreadsheet(self) -> Table:
        return every_figure(self)


@dataclass(frozen=True)
class Tournament(Reportable):
    setup: Setup
    ratings: list[Rating]  # The best first; none unless the tournament is complete.
    results: list[Result]  # For each pair, in both orders.
    failures: list[Failure]
    complete: bool

    def __bool__(self) -> bool:
        return bool(self.results)

    @property
    def worst(self) -> dict[str, Result]:
        """Each agent's lowest win rate."""
        ascending = sorted(self.results, key=lambda result: result.win_rate)
        return {result.agent: result for result in reversed(ascending)}

    @property
    def circles(self) -> list[tuple[str, ...]]:
        """In each, every agent clearly beats the next, and the last the first."""
        return circles_in(self.results)

    def report(self) -> Report:
        met = cross_table(self.results, self.ratings, self.setup)
        tables = ratings(self.ratings, self.worst), met
        return report_of("tournament", self, self.results, tables, self.circles)

    def to_dict(self) -> dict[str, Any]:
        worst = {agent: result.opponent for agent, result in self.worst.items()}
        figures = {"ratings": self.ratings, "results": self.results}
        return dict_of("tournament", self, **figures, worst_opponents=worst, circles=self.circles)

    def spreadsheet(self) -> Table:
        return every_figure(self.results, self.ratings)


@contextmanager
def keeping(finished: Callable[[], Evaluation | Tournament]) -> Iterator[None]:
    """A signal or a bot's mistake carries what was finished as its `results`."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        raise Interrupted(str(interrupt), finished()) from None
    except BotError as error:
        error.results = finished()
        raise
