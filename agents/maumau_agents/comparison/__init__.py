"""Groups of training runs, compared on the same deals."""

from .compare import compare, read_groups
from .results import Comparison

__all__ = ["Comparison", "compare", "read_groups"]
