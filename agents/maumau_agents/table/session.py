"""One match of a person, in seat 0, against agents. A front end shows it and brings the moves."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from maumau_env import CALLER, DRAW, MAU_MAU, PASS, Batch, IllegalAction, Record, Rules, View
from maumau_env._util.text import plural

from .._util.seeds import derive_seed
from ..analysis.review import Guide
from ..play_loop import Isolation, PlayLoop, open_driver
from ..players.baselines.registry import full_name
from ..players.loading.factory import AgentFactory, factory_for
from ..scenes import Storyboard
from ..scenes.narration import first_seats_view, missed_call, players_of, rank_word
from .store import PERSON, MatchFile


class Opponents:
    """The built-in players and those of the command line. No record or page can add to them."""

    def __init__(self, agents: Iterable[str], isolation: Isolation) -> None:
        self.isolation = isolation
        self.named: dict[str, AgentFactory] = {}
        for factory in map(factory_for, agents):
            # A record keeps only the name, and would later be taken up with the other agent.
            other = self.named.setdefault(factory.name, factory)
            if full_name(factory.name, Rules()):
                other = factory_for(f"builtin:{factory.name}")
            if other.full_name != factory.full_name:
                raise ValueError(f"{factory.name} would name two agents. Choose another label.")

    def factories(self, record: Record) -> list[AgentFactory]:
        """For the seats after the person's."""
        names = players_of(record)[1:]
        for name in names:
            if name not in self.named and not full_name(name, record.rules):
                raise ValueError(f"To play against {name}, name it in the command maumau play.")
        return [self.named.get(name) or factory_for(f"builtin:{name}") for name in names]


def seated(start: Record, names: Sequence[str]) -> Record:
    """With these opponents, each built-in one in the version that plays by these rules."""
    return replace(start, players=(PERSON, *(full_name(n, start.rules) or n for n in names)))


class Hint(NamedTuple):
    action: int
    chance: str  # To win the match.
    verdict: str  # Empty for a move that is clearly worse.


class Session:
    """Goes on from wherever `start` ends, and saves every move. Scenes may use other `titles`."""

    def __init__(
        self, start: Record, file: MatchFile, opponents: Opponents, titles: tuple[str, ...] = ()
    ) -> None:
        self.rules, self.players, self.file = start.rules, players_of(start), file
        self.save_error: OSError | None = None  # Play goes on, and each move tries again.
        self._start, self._opponents = start, opponents
        self._board = Storyboard(replace(start, players=titles or self.players), seat=0)
        self.scenes = self._board.scenes
        self.names = [player["name"] for player in self.scenes[0]["players"]]
        self._drivers = ExitStack()
        self._loop: PlayLoop | None = None

    @property
    def view(self) -> View:
        return first_seats_view(self._board.game)

    @property
    def is_over(self) -> bool:
        return self._board.game.is_over

    @property
    def needs_person(self) -> bool:
        """A pass that is the only move is made for them."""
        return self.view.legal_actions not in ((), (PASS,))

    @property
    def record(self) -> Record:
        return replace(self._start, moves=tuple(self._board.game.history))

    def save(self) -> None:
        try:
            self.file.save(self.record)
            self.save_error = None
        except OSError as error:
            self.save_error = error

    # The person

    def question(self) -> str:
        view = self.view
        if view.phase == "catch":
            return f"{self.names[view.turn_owner or 0]} did not call {missed_call(view)}!"
        if MAU_MAU in view.legal_actions:
            return f"One card left, and a last {rank_word(view.hand[0])} needs Mau Mau"
        if view.phase == "drawn":
            return "Play it or keep it" if PASS in view.legal_actions else "It fits, so play it"
        if view.phase != "turn":
            return "One card left" if view.phase == "call" else "Wish a suit"
        if view.debt:
            way_out = "" if view.legal_actions == (DRAW,) else ", unless you play a 7"
            return f"You owe {plural(view.debt, 'card')}{way_out}"
        if view.skip_pending:
            return "Pass the skip on, or miss a turn"
        return "No card fits" if view.legal_actions == (DRAW,) else "Your move"

    def play(self, action: int) -> None:
        """A move that is not legal changes nothing."""
        if refusal := self.why_not(action):
            raise ValueError(refusal)
        self._step(action)

    def why_not(self, action: int) -> str:
        """Why the person may not do this now; empty if they may."""
        if self.view.mover != 0:
            return "It is not your move."
        try:
            self._board.game.copy().step(action)
        except IllegalAction as error:
            return f"{error.reason}."
        return ""

    def hint(self) -> tuple[str, list[Hint]]:
        """The guide's name and each legal move, the best first, from what the person knows."""
        game = self._board.game.copy()
        guide = _guide(self.rules)
        advice = guide.advise(game.observe(0), game.action_mask(0))
        verdicts = dict.fromkeys(advice.chances, "about as good")
        verdicts |= dict.fromkeys(advice.clearly_worse, "")
        verdicts |= dict.fromkeys(advice.tied, "tied" if len(advice.tied) > 1 else "best")
        chances = advice.chances.items()
        return guide.name, [Hint(move, _percent(p), verdicts[move]) for move, p in chances]

    # The opponents

    def start_opponents(self) -> PlayLoop:
        """Each is asked for every move, so that each move is a step of its own."""
        if self._loop is None:
            drivers, isolation = [], self._opponents.isolation
            for seat, factory in enumerate(self._opponents.factories(self._start), 1):
                seed = derive_seed(self._start.seed, "table agent", seat)
                driver = open_driver(factory, self.rules, seed, isolation, skip="nothing")
                drivers.append(self._drivers.enter_context(driver))
            history = max(driver.history for driver in drivers)
            batch = Batch.from_games([self._start.game(0)], history=history)
            seating = [CALLER, *range(len(drivers))]
            self._loop = PlayLoop(batch, drivers, seating, skip="nothing", record=True)
        return self._loop

    def stop_opponents(self) -> None:
        """They start afresh when they are next needed, and are told of all moves again."""
        self._loop = None
        self._drivers.close()

    def advance(self) -> None:
        """Make one move that needs no person. An opponent that fails raises `BotError`."""
        if self.view.legal_actions == (PASS,):
            self._step(PASS)
            return
        loop, moves = self.start_opponents(), self._board.game.history
        # Only now do they hear the person's moves, which so never wait for a bot.
        for action in moves[len(loop.moves(0)) :]:
            loop.play([action])
        loop.advance()
        for action in loop.moves(0)[len(moves) :]:
            self._step(int(action))

    def _step(self, action: int) -> None:
        self._board.step(action)
        self.save()


def _percent(chance: float) -> str:
    text = f"{chance:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < chance < 1 else text


@lru_cache(maxsize=4)
def _guide(rules: Rules) -> Guide:
    """Its seed is not the match's, so a hint tells nothing of the deal."""
    return Guide(None, rules, seed=0)
