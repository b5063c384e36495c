"""Measuring agents: a schedule of matchups gives scores, those metrics, and those a report."""

from ..players.errors import BotError
from .evaluate import evaluate
from .matchups import GREEDY, AgentRegistry, Agents
from .metrics import Difference, Rating, Result
from .results import Evaluation, Tournament
from .schedule import checked_matches
from .tournament import tournament

__all__ = [
    "GREEDY",
    "AgentRegistry",
    "Agents",
    "BotError",
    "Difference",
    "Evaluation",
    "Rating",
    "Result",
    "Tournament",
    "checked_matches",
    "evaluate",
    "tournament",
]
