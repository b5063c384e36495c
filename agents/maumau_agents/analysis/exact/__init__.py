"""The exact distance from perfect play.

strategy        an agent as the chance of each action
distinct        equal keys, found fast
best_response   the walk over beliefs
size            how large a game's tree is, before the walk
result          the figures, as tables and files
solve           `exploitability`
"""

from .result import Exploitability
from .solve import exploitability
from .strategy import Strategy

__all__ = ["Exploitability", "Strategy", "exploitability"]
