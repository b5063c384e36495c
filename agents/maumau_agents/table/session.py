"""One match of a person, in seat 0, against agents. A front shows its scenes and brings moves."""

from collections.abc import Sequence
from functools import cached_property

from maumau_env import CALLER, DRAW, PASS, Batch, IllegalAction, Record, View

from .._util.seeds import derive_seed
from .._util.surroundings import undisturbed
from ..analysis.review.guide import Advice, Guide
from ..play_loop import PlayLoop
from ..players.agent import Ints
from ..players.errors import AgentFailed, NamedDriver
from ..players.loading.factory import factory_for, make_agent
from ..scenes import Storyboard
from ..scenes.narration import count_cards, first_seats_view

PERSON = "you"


def label_of(agent: str) -> str:
    """What the record calls an opponent."""
    return factory_for(agent).name


class Sitting:
    """Goes on from wherever `start` ends. The scenes call the opponents by their `titles`."""

    def __init__(self, start: Record, opponents: Sequence[str], titles: Sequence[str] = ()) -> None:
        self.rules, self.seed, self.opponents = start.rules, start.seed, tuple(opponents)
        self._start, self._labels = start, (PERSON, *map(label_of, opponents))
        self._board = Storyboard(self._record([], [PERSON, *(titles or self._labels[1:])]), seat=0)
        self.names = [player["name"] for player in self._board.scene["players"]]
        self.scenes = [self._board.scene]
        drivers = [_opponent(name, start, seat) for seat, name in enumerate(opponents, 1)]
        batch = Batch.from_games([start.game(0)], history=max(each.history for each in drivers))
        seating = [CALLER, *range(len(drivers))]
        self._loop = PlayLoop(batch, drivers, seating, skip="nothing", on_step=self._follow)
        for action in start.moves:
            self._loop.play([action])

    @property
    def seen(self) -> View:
        return first_seats_view(self._board.game)

    @property
    def is_over(self) -> bool:
        return self._board.game.is_over

    @cached_property
    def guide(self) -> Guide:
        """Its seed is not the match's, so a hint tells nothing of the deal."""
        return Guide(None, self.rules, seed=0)

    def question(self) -> str:
        """What the person is asked."""
        seen = self.seen
        if seen.phase == "catch":
            offender = self.scenes[-1]["players"][seen.turn_owner]
            call = "Mau" if offender["size"] else "Mau Mau"
            return f"{offender['name']} did not call {call}!"
        if seen.phase == "drawn":
            return "Play it or keep it" if PASS in seen.legal_actions else "It fits, so play it"
        if seen.phase != "turn":
            return "One card left" if seen.phase == "call" else "Wish a suit"
        if seen.debt:
            way_out = "" if seen.legal_actions == (DRAW,) else ", unless you play a 7"
            return f"You owe {count_cards(seen.debt)}{way_out}"
        if seen.skip_pending:
            return "Pass the skip on, or miss a turn"
        return "No card fits" if seen.legal_actions == (DRAW,) else "Your move"

    def advance(self) -> bool:
        """Make one move that needs no person: an opponent's, or a pass that is the only move."""
        if self.seen.legal_actions == (PASS,):
            self._loop.play([PASS])
            return True
        try:
            return self._loop.advance()
        except IllegalAction as error:
            name = self._labels[self._board.game.current_player]
            raise AgentFailed(name, f"broke the rules: {error.reason}.") from None

    def play(self, action: int) -> None:
        """The person's move. An `IllegalAction` changes nothing."""
        if self.seen.mover != 0:
            raise ValueError("It is not your move.")
        self._loop.play([action])

    def why_not(self, action: int) -> str:
        """Why the person may not do this now; empty if they may."""
        try:
            self._board.game.copy().step(action)
        except IllegalAction as error:
            return f"{error.reason}."
        return ""

    def hint(self) -> Advice:
        """Each legal move's chance to win the match, from what the person knows."""
        game = self._board.game
        return self.guide.advise(game.observe(0), game.action_mask(0))

    def record(self, players: Sequence[str] = ()) -> Record:
        """The moves so far. Unlike `Record.from_game`, this holds if Ctrl-C cut a step in two."""
        return self._record(self._board.game.history, players or self._labels)

    def _record(self, moves: list[int], players: Sequence[str]) -> Record:
        start = self._start
        return Record(start.rules, start.seed, moves, start.dealer, start.deck, players)

    def _follow(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        self.scenes += self._board.step(int(actions[0]))


def _opponent(name: str, start: Record, seat: int) -> NamedDriver:
    """It is asked for every move, so that each is a step of its own."""
    with undisturbed():
        agent = make_agent(name, start.rules, derive_seed(start.seed, "table agent", seat))
    return NamedDriver(label_of(name), agent, 1, start.rules.num_players, skip="nothing")
