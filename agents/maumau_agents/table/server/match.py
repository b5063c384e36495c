"""An open match and its review. Until its end, a page is told only what the person's seat knows."""

import sys
import threading
from dataclasses import replace

from maumau_env import DRAW, Record, action_name
from maumau_env._util.text import printable

from ...analysis.review import Review, review
from ...players.errors import BotError
from ..session import Opponents, Session
from ..store import MatchFile, original_of
from .lobby import Json, harder_than, level_of, titles_of

PATIENCE = 2  # Seconds that a request waits for another one at the same match.
_RECENT = 40  # Scenes that a page gets when it loads, beside the ends of rounds.


class LiveMatch:
    """A move holds `lock`. All else reads the status that the last move left, and never waits."""

    def __init__(self, start: Record, file: MatchFile, opponents: Opponents) -> None:
        self.session = Session(start, file, opponents, titles_of(start))
        self.lock = threading.Lock()
        self.review: ReviewJob | None = None
        self._update()

    def save(self) -> None:
        self.session.save()
        self._update()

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
        session = self.session
        first = session.scenes[-1]
        try:
            while not (session.is_over or session.needs_person):
                session.advance()
                if any(session.scenes[-1][key] != first[key] for key in ("mover", "round")):
                    break
        except BotError as error:  # Its words may name its cards.
            session.stop_opponents()
            print(printable(str(error)), file=sys.stderr)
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
        hint = self.session.hint()
        moves = [
            {"action": action_name(action), "chance": chance, "verdict": hint.verdicts[action]}
            for action, chance in hint.chances.items()
        ]
        return {"moves": moves, "guide": level_of(hint.guide, self.session.rules).title}

    def _update(self, failure: str = "") -> None:
        session, scenes = self.session, self.session.scenes
        harder = harder_than(session.players[1:], session.rules)
        self.status: Json = {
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


class ReviewJob:
    """The review of a finished match. It takes seconds, so it is made in the background."""

    def __init__(self, record: Record) -> None:
        self.result: Review | None = None
        self._done = 0
        self._record = replace(record, players=titles_of(record))
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def progress(self) -> Json:
        if not self._thread.is_alive() and self.result is None:
            raise ValueError("The review failed. The terminal says why.")
        return {"ready": self.result is not None, "done": self._done / len(self._record.moves)}

    def _run(self) -> None:
        result = review(self._record, 0, progress=self._note)
        self.result = replace(result, guide=level_of(result.guide, self._record.rules).title)

    def _note(self, done: int, total: int) -> None:
        self._done = done
