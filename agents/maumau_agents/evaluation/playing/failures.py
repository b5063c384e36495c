"""What went wrong with whom, how often, and when a bot is given up."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from maumau_env import action_name

ILLEGAL = "chose an illegal action."
MOST_KINDS = 10  # For one agent.
STRIKES, MATCHES_PER_STRIKE = 10, 100

_DETAIL = re.compile(r"(?<!line )\b(\d\w*|[JQKA][CDHS])\b")  # A number, an address or a card.


@dataclass(frozen=True)
class Failure:
    """A bot's mistake. `Record(rules, seed, moves).game()` is the position in which it was made."""

    agent: str
    reason: str
    seed: int
    seat: int
    moves: tuple[int, ...]
    count: int = 1  # The matches that it lost in this way, of which this was the first.

    @property
    def position(self) -> str:
        moves = " ".join(map(action_name, self.moves))
        when = f"after the moves {moves}" if moves else "at its start."
        return f"seat {self.seat} of the match with seed {self.seed}, {when}"

    def __str__(self) -> str:
        return f"{self.agent} {self.reason} It sat in {self.position}"


class BotError(ValueError):
    """A bot raised, or gave no legal action. `failure` tells where, `results` what was finished."""

    results: object = None

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure


class FailureLog:
    """The first failure of each kind, with their number. Other figures or cards are no new kind."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, str], Failure] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._kinds: Counter[str] = Counter()

    def add(self, failure: Failure) -> None:
        agent, reason = failure.agent, failure.reason
        key = agent, ILLEGAL if reason.startswith(ILLEGAL) else _DETAIL.sub("", reason)
        if key not in self._first and self._kinds[agent] >= MOST_KINDS:
            key, others = (agent, ""), "failed in further ways. For example, it "
            failure = replace(failure, reason=others + reason.removeprefix(others))
        self._kinds[agent] += key not in self._first
        self._first.setdefault(key, failure)
        self._counts[key] += failure.count

    def failures(self) -> list[Failure]:
        return [replace(first, count=self._counts[key]) for key, first in self._first.items()]


def given_up(strikes: float, matches: int) -> str | None:
    """Why a bot that has lost so many processes is not started again, if it is not."""
    if strikes < STRIKES + matches // MATCHES_PER_STRIKE:
        return None
    return "kept hanging, exiting or crashing, so it forfeits the rest of its matches."
