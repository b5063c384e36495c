"""The review of a finished match. It takes seconds, so it is made in the background."""

import threading
from contextlib import suppress

from ...analysis.review.match import review
from ..session import Sitting


class _Dropped(Exception):
    """Nobody waits for this review any more."""


class Debrief:
    def __init__(self, sitting: Sitting) -> None:
        self.sitting = sitting
        self.page: str | None = None
        self._done = self._total = 0
        self._dropped = False
        self._thread = threading.Thread(target=self._write_page, daemon=True)
        self._thread.start()

    def progress(self) -> dict[str, int]:
        if not self._thread.is_alive() and self.page is None:
            raise ValueError("The review failed. The terminal says why.")
        return {"ready": self.page is not None, "done": self._done, "total": self._total}

    def drop(self) -> None:
        self._dropped = True

    def _write_page(self) -> None:
        record = self.sitting.record(self.sitting.names)
        with suppress(_Dropped):
            self.page = review(record, 0, progress=self._note).to_html(at_table=True)

    def _note(self, done: int, total: int) -> None:
        if self._dropped:
            raise _Dropped
        self._done, self._total = done, total
