"""The answers to a page's requests. One about a match has its `id`."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from maumau_env import Record, Rules, as_seed, parse_action

from ...analysis.review import Review
from ..session import Opponents, seated
from ..store import MatchFile, MatchStore, original_of
from .lobby import Json, Lobby, harder_than, titles_of
from .match import LiveMatch, ReviewJob

LISTED = 20  # Matches in one answer.
_AWAKE = 4  # The matches, of those used last, whose bots keep their processes.


class TableApi:
    """Requests come in many threads. With a `seed`, each new match takes the next one."""

    def __init__(
        self, lobby: Lobby, store: MatchStore, opponents: Opponents, seed: int | None
    ) -> None:
        self.lobby = lobby
        self._store, self._opponents, self._seed = store, opponents, seed
        self._open: dict[str, LiveMatch] = {}  # By id, the one used last at the end.
        self._lock = threading.RLock()  # Never held while a bot runs.

    def close(self) -> None:
        for match in list(self._open.values()):
            match.rest()

    # The lobby

    def matches(self, request: Json) -> Json:
        """Only those from `start` on are read, so the lobby opens quickly however many it has."""
        if type(start := request.get("start", 0)) is not int:
            raise ValueError("start must be a whole number.")
        paths = list(self._store.paths().values())
        return {"matches": [*map(self._row, paths[start : start + LISTED])], "total": len(paths)}

    def _row(self, path: Path) -> Json:
        row: Json = {"id": path.stem, "time": path.stat().st_mtime}
        try:
            record = self._store.load(path)
            row |= {"opponents": titles_of(record)[1:], "retry": bool(original_of(path.stem))}
            row |= {"scores": record.scores, "winner": record.winner}
            if record.winner is None:
                self._opponents.factories(record)
        except ValueError as error:
            row["problem"] = str(error)
        return row

    def tally(self, _: Json) -> Json:
        """Whether each finished match was won, the latest first. A retry does not count."""
        records = (each for path, each in self._store.records() if not original_of(path.stem))
        return {"won": [record.winner == 0 for record in records if record.winner is not None]}

    def deal(self, request: Json) -> Json:
        return self._deal(*self.lobby.read(request))

    def _deal(self, rules: Rules, names: Sequence[str]) -> Json:
        with self._lock:
            start = seated(Record(rules, as_seed(self._seed)), names)
            self._opponents.factories(start)  # It refuses a bot that was not named.
            if self._seed is not None:
                self._seed = (self._seed + 1) % 2**64
            return self.begin(start)

    def begin(self, start: Record, retry_of: str | None = None) -> Json:
        with self._lock:
            file = self._store.new_file(retry_of)
            match = self._open[file.path.stem] = LiveMatch(start, file, self._opponents)
            match.save()
            return match.status

    # A match

    def _match(self, request: Json) -> LiveMatch:
        """Read anew if another program has written to its file."""
        with self._lock:
            match = self._open.pop(request["id"], None)
            if match is None or (not match.lock.locked() and match.session.file.changed):
                if (path := self._store.paths().get(request["id"])) is None:
                    raise ValueError("This table has no such match in its folder.")
                match = LiveMatch(self._store.load(path), MatchFile(path), self._opponents)
            self._open[match.status["id"]] = match
            for older in list(self._open.values())[:-_AWAKE]:
                older.rest()
            return match

    def status(self, request: Json) -> Json:
        return self._match(request).status

    def move(self, request: Json) -> Json:
        if not isinstance(action := request.get("action"), str):
            raise ValueError("action must name a move.")
        return self._match(request).play(request.get("move"), parse_action(action))

    def others(self, request: Json) -> Json:
        return self._match(request).play(request.get("move"), None, bool(request.get("again")))

    def hint(self, request: Json) -> Json:
        return self._match(request).hint(request.get("move"))

    # Afterwards

    def rematch(self, request: Json) -> Json:
        session = self._match(request).session
        names = session.players[1:]
        if request.get("harder") and (level := harder_than(names, session.rules)):
            names = (level.agent,) * len(names)
        return self._deal(session.rules, names)

    def _finished(self, request: Json) -> LiveMatch:
        if not (match := self._match(request)).status["over"]:
            raise ValueError("The review shows every hand, so it waits for the end of the match.")
        return match

    def review(self, request: Json) -> Json:
        with self._lock:
            match = self._finished(request)
            match.review = match.review or ReviewJob(match.session.record)
        return match.review.progress()

    def finished_review(self, request: Json) -> Review | None:
        match = self._open.get(request["id"])
        return match.review.result if match and match.review else None

    def retry(self, request: Json) -> Json:
        """A new match from a position of this one."""
        old, move = self._finished(request).session.record, str(request.get("move"))
        if not move.isdecimal() or int(move) >= len(old.moves):
            raise ValueError(f"move must be from 0 to {len(old.moves) - 1}.")
        return self.begin(replace(old, moves=old.moves[: int(move)]), request["id"])
