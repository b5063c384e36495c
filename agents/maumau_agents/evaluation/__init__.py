"""Measuring agents: `playing` gives scores, `statistics` figures, and `presentation` tables."""

from .pairings import evaluate
from .playing.failures import BotError
from .playing.schedule import checked_matches
from .results import Evaluation, Tournament
from .round_robin import tournament

__all__ = ["BotError", "Evaluation", "Tournament", "checked_matches", "evaluate", "tournament"]
