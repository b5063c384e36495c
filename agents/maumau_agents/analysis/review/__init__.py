"""What a move, a match or a bot's habit is worth, as a guide judges it. From the bottom up:

equity    the chance to win the match between two rounds
guide     the chance of each move in one position, by playing sampled games on
decision  one move beside its alternatives, and what was wrong with it in plain words
match     every choice of one seat in one match, and its luck
habits    a bot's mistakes over many matches, summed by kind
"""

from .guide import Advice, Guide
from .habits import MATCHES, BotReview, review_bot, write_feedback
from .match import Review, TableLinks, review

__all__ = [
    "MATCHES",
    "Advice",
    "BotReview",
    "Guide",
    "Review",
    "TableLinks",
    "review",
    "review_bot",
    "write_feedback",
]
