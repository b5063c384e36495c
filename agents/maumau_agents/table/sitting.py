"""One match of a person, in seat 0, against agents."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from maumau_env import IllegalAction, Record

from ..players.bot_code import describe
from ..players.driver import Driver
from ..players.loading import make_agent
from ..scenes.narration import Narrator, first_seats_view
from ..seeds import derive_seed
from .person import Person
from .screen import Screen

PERSON, ADVISER = "you", "champion"

_ROW = np.zeros(1, np.int64)


class Sitting:
    """Goes on from wherever `start` ends. The adviser has the person's seat, to give hints."""

    def __init__(self, start: Record, opponents: Sequence[str], screen: Screen) -> None:
        self._game, self._screen = start.game(0), screen
        self._players = (PERSON, *opponents)
        self._agents = (ADVISER, *opponents)
        self._narrator = Narrator(self._players, seat=0)
        self._person = Person(screen, self._narrator.names)
        self._drivers = [_seated(name, start, seat) for seat, name in enumerate(self._agents)]
        for action in start.moves:
            self._step(action)

    def play(self) -> None:
        """Until the match is over, or the person raises `Quit`."""
        while not self._game.is_over:
            mover = self._game.current_player
            try:
                move, *round_end = self._step(self._ask_agent() if mover else self._ask_person())
            except IllegalAction as error:
                if mover:
                    raise ValueError(f"{self._agents[mover]} broke the rules: {error}") from None
                reason = str(error).rpartition(". Player")[0]  # The next prompt lists the moves.
                self._screen.say(reason.replace("player 0's", "your") + ".", "red")
                continue
            self._screen.say(f"  {move}")
            if round_end:
                self._screen.say("\n".join(["", *round_end, ""]), "bold cyan")

    def record(self) -> Record:
        """The moves so far. Unlike `Record.from_game`, this holds if Ctrl-C cut a step in two."""
        game = self._game
        start = game.given_dealer, game.given_deck
        return Record(game.rules, game.seed, game.history, *start, self._players)

    def _ask_person(self) -> int:
        seen, round_number = first_seats_view(self._game), self._game.rounds_played + 1
        return self._person.choose(seen, round_number, hint=self._ask_agent)

    def _ask_agent(self) -> int:
        seat = self._game.current_player
        seen, mask = self._game.observe(seat)[np.newaxis], self._game.action_mask(seat)[np.newaxis]
        with self._blaming(seat):
            return int(self._drivers[seat].act(_ROW, seat, seen, mask)[0])

    def _step(self, action: int) -> list[str]:
        movers = np.array([self._game.current_player])
        lines = self._narrator.step(self._game, action)
        for seat, driver in enumerate(self._drivers):
            with self._blaming(seat):
                driver.watch(_ROW, movers, np.array([action]))
        return lines

    @contextmanager
    def _blaming(self, seat: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise ValueError(f"{self._agents[seat]} failed. {describe(error)}.") from error


def _seated(name: str, start: Record, seat: int) -> Driver:
    agent = make_agent(name, start.rules, derive_seed(start.seed, "table agent", seat))
    driver = Driver(agent, 1, start.rules.num_players)
    driver.reset(_ROW, np.arange(start.rules.num_players) == seat)
    return driver
