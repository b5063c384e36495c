"""Measuring agents: a schedule of matchups gives scores, those metrics, and those a report."""

from .evaluate import Evaluation, evaluate
from .matchups import GREEDY, AgentRegistry, Agents
from .schedule import checked_matches
from .tournament import tournament

__all__ = [
    "GREEDY",
    "AgentRegistry",
    "Agents",
    "Evaluation",
    "checked_matches",
    "evaluate",
    "tournament",
]
