"""One match of a person, in seat 0, against agents. A front shows its scenes and brings moves."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from maumau_env import PASS, Batch, IllegalAction, Record, View

from ..players.bot_code import describe
from ..players.driver import Driver
from ..players.loading import make_agent
from ..players.protocol import Ints
from ..playing import CALLER, PlayLoop, history_needed
from ..scenes import Storyboard
from ..scenes.narration import first_seats_view
from ..seeds import derive_seed

PERSON = "you"


class Sitting:
    """Goes on from wherever `start` ends."""

    def __init__(self, start: Record, opponents: Sequence[str]) -> None:
        self.rules, self.opponents = start.rules, tuple(opponents)
        self._start = start
        self._board = Storyboard(self._record([]), seat=0)
        self.scenes = [self._board.scene]
        drivers = [_Opponent(name, start, seat) for seat, name in enumerate(opponents, 1)]
        batch = Batch.from_games([start.game(0)], history=history_needed(drivers))
        seating = [CALLER, *range(len(drivers))]
        self._loop = PlayLoop(batch, drivers, seating, skip="nothing", on_step=self._follow)
        for action in start.moves:
            self._loop.play([action])

    @property
    def seen(self) -> View:
        return first_seats_view(self._board.game)

    def advance(self) -> bool:
        """Make one move that needs no person: an opponent's, or a pass that is the only move."""
        if self.seen.legal_actions == (PASS,):
            self._loop.play([PASS])
            return True
        try:
            return self._loop.advance()
        except IllegalAction as error:
            name = self.opponents[self._board.game.current_player - 1]
            raise ValueError(f"{name} broke the rules: {error.reason}.") from None

    def play(self, action: int) -> None:
        """The person's move. An `IllegalAction` changes nothing."""
        self._loop.play([action])

    def hint(self) -> int:
        game, champion = self._board.game, make_agent("champion", self.rules, 0)
        return int(champion.act(game.observe(0)[None], game.action_mask(0)[None])[0])

    def record(self) -> Record:
        """The moves so far. Unlike `Record.from_game`, this holds if Ctrl-C cut a step in two."""
        return self._record(self._board.game.history)

    def _record(self, moves: list[int]) -> Record:
        start, players = self._start, (PERSON, *self.opponents)
        return Record(start.rules, start.seed, moves, start.dealer, start.deck, players)

    def _follow(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        self.scenes += self._board.step(int(actions[0]))


class _Opponent(Driver):
    """Is asked for every move, so that each is a step of its own, and is named if it fails."""

    def __init__(self, name: str, start: Record, seat: int) -> None:
        agent = make_agent(name, start.rules, derive_seed(start.seed, "table agent", seat))
        super().__init__(agent, 1, start.rules.num_players)
        self.name, self.skip = name, "nothing"

    def act(self, *question: Any, **more: Any) -> Ints:
        with self._blamed():
            return super().act(*question, **more)

    def watch(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        with self._blamed():
            super().watch(rows, movers, actions)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise ValueError(f"{self.name} failed. {describe(error)}.") from error
