"""Old name, until analysis has followed."""

from .search import belief_weights as belief_weights
