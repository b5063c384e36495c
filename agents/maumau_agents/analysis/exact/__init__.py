"""The exact distance from perfect play, in the small games."""

from .policy import Policy
from .solve import Exploitability, exploitability

__all__ = ["Exploitability", "Policy", "exploitability"]
