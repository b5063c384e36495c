"""What a run returns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..reporting.pages import page_of
from ..reporting.spreadsheet import to_csv
from ..reporting.tables import Report
from .playing.failures import Failure
from .playing.schedule import Setup
from .presentation import tables
from .presentation.summary import json_of, report_of
from .statistics.circles import circles_in
from .statistics.figures import Difference, Rating, Result


class Evaluation(list[Result]):
    """A list with each agent's `Result` against each opponent, agent by agent."""

    setup: Setup
    differences: list[Difference]  # Each agent minus each later one.
    failures: list[Failure]  # Each way in which an agent forfeited.
    complete: bool
    wins_by_deal: list[NDArray[np.uint8]]  # For each result.

    def report(self) -> Report:
        sheets = tables.win_rates(self, self.setup), tables.differences(self.differences)
        return report_of("evaluation", self, self, sheets)

    def to_json(self) -> str:
        return json_of("evaluation", self, results=self, differences=self.differences)

    def to_html(self) -> str:
        return page_of(self.report())

    def to_csv(self) -> str:
        return to_csv(tables.every_figure(self))


@dataclass(frozen=True)
class Tournament:
    setup: Setup
    ratings: list[Rating]  # The best first; none unless the tournament is complete.
    results: list[Result]  # For each pair, in both orders.
    failures: list[Failure]
    complete: bool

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
        cross_table = tables.cross_table(self.results, self.ratings, self.setup)
        sheets = tables.ratings(self.ratings, self.worst), cross_table
        return report_of("tournament", self, self.results, sheets, self.circles)

    def to_json(self) -> str:
        worst = {agent: result.opponent for agent, result in self.worst.items()}
        figures = {"ratings": self.ratings, "results": self.results}
        return json_of("tournament", self, **figures, worst_opponents=worst, circles=self.circles)

    def to_csv(self) -> str:
        return to_csv(tables.every_figure(self.results, self.ratings))

    def to_html(self) -> str:
        return page_of(self.report())


@contextmanager
def keeping(finished: Callable[[], Evaluation | Tournament]) -> Iterator[None]:
    """Whatever ends a run early, Ctrl-C too, carries what was finished as its `results`."""
    try:
        yield
    except BaseException as error:
        vars(error)["results"] = finished()
        raise
