"""The answers to a page's requests: in the lobby, during a match, and afterwards."""

import sys
from collections.abc import Callable, Sequence
from functools import wraps

from maumau_env import Record, Rules, as_seed, parse_action

from ..._util.text import printable
from ..saving import MatchFile
from ..session import PERSON, Sitting
from .debrief import Debrief
from .live_match import Json, LiveMatch
from .lobby import Lobby, harder_than, title_of
from .shelf import Shelf


def _about_the_position(
    answer: Callable[["Room", LiveMatch, Json], Json],
) -> Callable[["Room", Json], Json]:
    """A page that is behind, such as a second tab, changes nothing and is brought up to date."""

    @wraps(answer)
    def checked(room: "Room", request: Json) -> Json:
        if room.match is None:
            raise ValueError("There is no match at this table. Reload the page.")
        if (request.get("match"), request.get("move")) != room.match.position:
            return room.match.told() | {"stale": True}
        return answer(room, room.match, request)

    return checked


class Room:
    """Requests are answered one at a time. With a `seed`, each new match takes the next one."""

    def __init__(
        self, rules: Rules, opponents: Sequence[str], seed: int | None, shelf: Shelf
    ) -> None:
        self.match: LiveMatch | None = None
        self.debrief: Debrief | None = None
        self._invites = False  # Whether a page that opens goes straight to the table.
        self._lobby, self._shelf, self._seed = Lobby(opponents), shelf, seed
        self._chosen = rules, opponents

    def take_up_latest(self) -> Record | None:
        """Keep the match that was saved last ready, if its opponents are at hand."""
        if (path := self._shelf.latest()) is None:
            return None
        try:
            record = Record.load(path)
            person, *labels = record.players or [""]
            opponents = [agent for agent in map(self._lobby.agent_called, labels) if agent]
            if person != PERSON or opponents == [] or len(opponents) < len(labels):
                if record.winner is not None:
                    return None
                raise ValueError("To go on with it, name its opponents again.")
            self.match = LiveMatch(_seated(record, opponents), MatchFile(path, replace=True))
        except (ValueError, OSError, ImportError) as error:
            print(printable(f"{path.name} stays as it is. {error}"), file=sys.stderr)
            return None
        return record

    def begin(self, start: Record, opponents: Sequence[str], retried: bool = False) -> Json:
        self.match = LiveMatch(_seated(start, opponents), self._shelf.new_file(), retried)
        self.match.save()
        self.go_on()
        return self.match.told()

    def go_on(self) -> None:
        """The match that is ready becomes the one that the person plays."""
        assert self.match is not None
        sitting = self.match.sitting
        self._chosen, self._invites = (sitting.rules, sitting.opponents), True
        self._shelf.may_replace = False
        if self._seed == sitting.seed:
            self._seed = (sitting.seed + 1) % 2**64

    # The lobby

    def state(self, _: Json) -> Json:
        match = self.match.told() if self.match else None
        invites = self._invites and match is not None and not match["over"]
        return {"lobby": self._lobby.offer(*self._chosen), "match": match, "invites": invites}

    def rules(self, request: Json) -> Json:
        try:
            rules, _ = self._lobby.read(request)
        except ValueError as error:
            return {"rules": [], "fault": str(error)}
        return {"rules": rules.describe().splitlines(), "fault": ""}

    def deal(self, request: Json) -> Json:
        return self._deal(*self._lobby.read(request))

    def _deal(self, rules: Rules, opponents: Sequence[str]) -> Json:
        told = self.begin(Record(rules, as_seed(self._seed)), opponents)
        self._forget_debrief()
        return told

    # The match

    @_about_the_position
    def move(self, match: LiveMatch, request: Json) -> Json:
        if not isinstance(action := request.get("action"), str):
            raise ValueError("action must name a move.")
        self.go_on()
        return match.play(parse_action(action))

    @_about_the_position
    def others(self, match: LiveMatch, _: Json) -> Json:
        return match.play(None)

    @_about_the_position
    def hint(self, match: LiveMatch, _: Json) -> Json:
        return match.hint()

    # Afterwards

    @_about_the_position
    def rematch(self, match: LiveMatch, request: Json) -> Json:
        opponents = match.sitting.opponents
        if request.get("harder") and (level := harder_than(opponents)):
            opponents = (level.agent,) * len(opponents)
        return self._deal(match.sitting.rules, opponents)

    @_about_the_position
    def review(self, match: LiveMatch, _: Json) -> Json:
        if not match.sitting.is_over:
            raise ValueError("The review shows every hand, so it waits for the end of the match.")
        if self.debrief is None or self.debrief.sitting is not match.sitting:
            self._forget_debrief()
            self.debrief = Debrief(match.sitting)
        return self.debrief.progress()

    def again(self, request: Json) -> Json:
        """A new match from a position of the one that was reviewed."""
        if self.debrief is None:
            raise ValueError("That review is gone. Go back to the table.")
        old, move = self.debrief.sitting.record(), str(request.get("move"))
        if not move.isdecimal() or int(move) >= len(old.moves):
            raise ValueError(f"move must be from 0 to {len(old.moves) - 1}.")
        start = Record(old.rules, old.seed, old.moves[: int(move)], old.dealer, old.deck)
        return self.begin(start, self.debrief.sitting.opponents, retried=True)

    def _forget_debrief(self) -> None:
        if self.debrief:
            self.debrief.drop()
        self.debrief = None


def _seated(start: Record, opponents: Sequence[str]) -> Sitting:
    return Sitting(start, opponents, [title_of(agent) for agent in opponents])
