"""Groups of training runs, compared on the same deals.

groups       the runs that a name stands for
statistics   intervals that count the training seeds and the deals
curves       learning curves with bands
results      the figures as tables, a page and files
comparing    all of that in order
"""

from .comparing import compare
from .results import Comparison

__all__ = ["Comparison", "compare"]
