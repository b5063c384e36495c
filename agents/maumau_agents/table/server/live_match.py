"""The match at the table, and what the page is told of it: only what the person's seat knows."""

import sys
from dataclasses import dataclass
from typing import Any

from maumau_env import DRAW, PASS, action_name

from ..._util.text import printable
from ...players.errors import AgentFailed
from ...scenes import Scene
from ..saving import MatchFile
from ..session import Sitting
from .lobby import harder_than

Json = dict[str, Any]

_RECENT = 40  # Scenes that a page gets when it loads, beside the ends of rounds.


@dataclass
class LiveMatch:
    sitting: Sitting
    file: MatchFile
    retried: bool = False  # Whether it began at a position of the review.
    _broken: str = ""  # Why it cannot go on.
    _warning: str = ""

    @property
    def position(self) -> tuple[str, int]:
        return self.file.path.name, self.sitting.scenes[-1]["move"]

    def play(self, action: int | None) -> Json:
        """The person's move, or for `None` all those that come before the person's next."""
        known = len(self.sitting.scenes)
        try:
            if action is not None:
                self.sitting.play(action)
            while action is None and not self._broken and self.sitting.advance():
                pass
        except AgentFailed as error:  # Its words may name its cards.
            print(printable(str(error)), file=sys.stderr)
            self._broken = f"{error.name} cannot go on. The terminal says why."
        self.save()
        return self.told(self.sitting.scenes[known:])

    def save(self) -> None:
        try:
            self.file.save(self.sitting.record())
            self._warning = ""
        except OSError as error:
            self._warning = f"The match could not be saved, and the next move tries again: {error}"

    def hint(self) -> Json:
        advice = self.sitting.hint()
        chances = [
            {"action": action_name(move), "chance": chance, "worse": move in advice.clearly_worse}
            for move, chance in advice.chances.items()
        ]
        return {"chances": chances, "guide": self.sitting.guide.name}

    def told(self, scenes: list[Scene] | None = None) -> Json:
        """With these scenes, or else with those that a page needs to begin."""
        sitting, (name, move) = self.sitting, self.position
        if scenes is None:
            ends = [scene for scene in sitting.scenes[:-_RECENT] if scene["result"]]
            scenes = ends + sitting.scenes[-_RECENT:]
        harder = harder_than(sitting.opponents)
        return {
            "id": name,
            "move": move,
            "scenes": scenes,
            "turn": None if self._broken else self._turn(),
            "over": sitting.is_over,
            "rules": sitting.rules.describe().splitlines(),
            "target": sitting.rules.target_score,
            "harder": harder and harder.title,
            "retried": self.retried,
            "broken": self._broken,
            "warning": self._warning,
        }

    def _turn(self) -> Json | None:
        sitting, seen = self.sitting, self.sitting.seen
        if seen.legal_actions in ((), (PASS,)):
            return None
        barred = [action for action in (*seen.hand, DRAW) if action not in seen.legal_actions]
        return {
            "phase": seen.phase,
            "question": sitting.question(),
            "legal": [action_name(action) for action in seen.legal_actions],
            "refusals": {action_name(action): sitting.why_not(action) for action in barred},
        }
