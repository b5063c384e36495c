"""The answers to a page's requests. Until its end, a match tells only what the person knows."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from maumau_env import DRAW, Record, Rules, action_name, as_seed, parse_action

from ..._util.progress import say
from ...analysis.review import Review, review
from ...players.errors import BotError
from ..session import Opponents, Session, seated
from ..store import MatchFile, MatchStore, original_of
from .lobby import Json, Lobby, harder_than, level_of, titles_of

LISTED = 20  # Matches in one answer. Only these are read, so the lobby opens quickly.
PATIENCE = 2  # Seconds that a request waits for another one at the same match.
_AWAKE = 4  # The matches, of those used last, whose bots keep their processes.
_RECENT = 40  # Scenes that a page gets when it loads, beside the ends of rounds.


class TableApi:
    """Requests come in many threads. With a `seed`, each new match takes the next one."""

    def __init__(self, lobby: Lobby, store: MatchStore, seed: int | None) -> None:
        self._lobby, self._opponents, self._store, self._seed = lobby, lobby.opponents, store, seed
        self._open: dict[str, LiveMatch] = {}  # By id, the one used last at the end.
        self._lock = threading.RLock()  # Never held while a bot runs.

    def answer(self, request: Json) -> Json:
        """A request about a match has its `id`, and the `move` up to which the page knows it."""
        match request:
            case {"what": "offer"}:
                return self._lobby.offer()
            case {"what": "choose"}:
                return self._lobby.choose(request)
            case {"what": "deal"}:
                return self._deal(*self._lobby.read(request))
            case {"what": "matches", "start": int(start)}:
                paths = list(self._store.paths().values())
                rows = [self._row(path) for path in paths[start : start + LISTED]]
                return {"matches": rows, "total": len(paths)}
            case {"what": "tally"}:
                records = self._store.records()
                winners = [record.winner for key, record in records if not original_of(key)]
                return {"won": [winner == 0 for winner in winners if winner is not None]}
            case {"what": "status", "id": str(match_id)}:
                return self.open(match_id).status
            case {"what": "move", "id": str(match_id), "move": move, "action": str(action)}:
                return self.open(match_id).play(move, parse_action(action))
            case {"what": "others", "id": str(match_id), "move": move}:
                return self.open(match_id).play(move, None, bool(request.get("again")))
            case {"what": "hint", "id": str(match_id), "move": move}:
                return self.open(match_id).hint(move)
            case {"what": "review", "id": str(match_id)}:
                return self.open(match_id).make_review()
            case {"what": "rematch", "id": str(match_id)}:
                return self._rematch(self.open(match_id).session, bool(request.get("harder")))
        raise ValueError("The table's pages make no such request.")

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

    def _deal(self, rules: Rules, names: Sequence[str]) -> Json:
        with self._lock:
            start = seated(Record(rules, as_seed(self._seed)), names)
            self._opponents.factories(start)  # It refuses a bot that was not named.
            if self._seed is not None:
                self._seed = (self._seed + 1) % 2**64
            return self.begin(start)

    def _rematch(self, session: Session, harder: bool) -> Json:
        names = session.players[1:]
        level = harder_than(names, session.rules) if harder else None
        return self._deal(session.rules, [level.agent] * len(names) if level else names)

    def retry(self, match_id: str, move: str) -> Json:
        """A new match from a position of this one."""
        old = self.open(match_id).finished_record()
        if not move.isdecimal() or int(move) >= len(old.moves):
            raise ValueError(f"move must be from 0 to {len(old.moves) - 1}.")
        return self.begin(replace(old, moves=old.moves[: int(move)]), match_id)

    def begin(self, start: Record, retry_of: str | None = None) -> Json:
        with self._lock:
            file = self._store.new_file(retry_of)
            self._open[file.path.stem] = match = LiveMatch(start, file, self._opponents)
            return match.status

    def open(self, match_id: str) -> "LiveMatch":
        with self._lock:
            match = self._open.pop(match_id, None)
            if match and match.is_outdated(match_id):
                match.rest()
                match = None
            if match is None:
                if (path := self._store.paths().get(match_id)) is None:
                    raise ValueError("This table has no such match in its folder.")
                match = LiveMatch(self._store.load(path), MatchFile(path), self._opponents)
            self._open[match_id] = match
            for older in list(self._open.values())[:-_AWAKE]:
                older.rest()
            return match

    def close(self) -> None:
        for match in list(self._open.values()):
            match.rest()


class LiveMatch:
    """A move holds `lock`. All else reads the status that the last move left, and never waits."""

    def __init__(self, start: Record, file: MatchFile, opponents: Opponents) -> None:
        self.session = Session(start, file, opponents, titles_of(start))
        self.lock = threading.Lock()
        self.review: Review | None = None
        self.status: Json = {}
        if not file.path.exists():
            self.session.save()
        self._update()

    def is_outdated(self, match_id: str) -> bool:
        """Whether another program has written to the file with this id."""
        file = self.session.file
        return not self.lock.locked() and (file.changed or file.path.stem != match_id)

    def play(self, known_moves: object, action: int | None, again: bool = False) -> Json:
        """The person's move, or for `None` the next seat's. A page that is behind makes none.

        A bot that has failed is asked only if the person wants it `again`.
        """
        if not self.lock.acquire(timeout=PATIENCE):
            return self.status | {"stale": True}
        try:
            if known_moves != self.status["move"]:
                return self.status | {"stale": True}
            known_scenes, failure = len(self.session.scenes), self.status["failure"]
            if action is not None:
                self.session.play(action)
            elif again or not failure:
                failure = self._advance()
            self._update(failure)
            return self.status | {"scenes": self.session.scenes[known_scenes:]}
        finally:
            self.lock.release()

    def _advance(self) -> str:
        """Until another seat is to move or the round ends. Returns why it could not, if so."""
        session, first = self.session, self.session.scenes[-1]
        try:
            while not (session.is_over or session.needs_person):
                session.advance()
                if any(session.scenes[-1][key] != first[key] for key in ("mover", "round")):
                    break
        except BotError as error:  # Its words may name its cards.
            session.stop_opponents()
            say(str(error))
            what = "did not answer in time" if error.timed_out else "failed"
            return f"{level_of(error.agent, session.rules).title} {what}. The terminal says more."
        except ValueError as error:  # It was not named.
            return str(error)
        return ""

    def rest(self) -> None:
        """Let its bots' processes go, unless one is thinking."""
        if self.lock.acquire(blocking=False):
            self.session.stop_opponents()
            self.lock.release()

    def hint(self, known_moves: object) -> Json:
        if known_moves != self.status["move"]:
            return self.status | {"stale": True}
        guide, hints = self.session.hint()
        moves = [hint._asdict() | {"action": action_name(hint.action)} for hint in hints]
        return {"moves": moves, "guide": level_of(guide, self.session.rules).title}

    def finished_record(self) -> Record:
        if not self.status["over"]:
            raise ValueError("The review shows every hand, so it waits for the end of the match.")
        return self.session.record

    def make_review(self) -> Json:
        """It takes seconds, during which the status tells how much is `reviewed`."""
        record = self.finished_record()
        with self.lock:
            if self.review is None:
                result = review(replace(record, players=titles_of(record)), progress=self._note)
                self.review = replace(result, guide=level_of(result.guide, record.rules).title)
        return {}

    def _note(self, finished: int, total: int) -> None:
        self.status = self.status | {"reviewed": finished / total}

    def _update(self, failure: str = "") -> None:
        session, scenes = self.session, self.session.scenes
        harder = harder_than(session.players[1:], session.rules)
        self.status = {
            "id": session.file.path.stem,
            "file": session.file.path.name,
            "original": original_of(session.file.path.stem),
            "move": scenes[-1]["move"],
            "scenes": [scene for scene in scenes[:-_RECENT] if scene["result"]] + scenes[-_RECENT:],
            "turn": self._turn() if session.needs_person else None,
            "over": session.is_over,
            "rules": session.rules.describe().splitlines(),
            "target": session.rules.target_score,
            "harder": harder and harder.title,
            "failure": failure,
            "unsaved": str(session.save_error or ""),
        }

    def _turn(self) -> Json:
        session, view = self.session, self.session.view
        barred = [action for action in (*view.hand, DRAW) if action not in view.legal_actions]
        return {
            "phase": view.phase,
            "question": session.question(),
            "legal": [action_name(action) for action in view.legal_actions],
            "refusals": {action_name(action): session.why_not(action) for action in barred},
        }
