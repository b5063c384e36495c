"""The simplest form: a function from a `View` to an action."""

from maumau_agents import DEFER
from maumau_env import EIGHT, NUM_CARDS, rank_of


def eights_first(view):
    """Skip the next player whenever possible."""
    cards = [action for action in view.legal_actions if action < NUM_CARDS]
    eights = [card for card in cards if rank_of(card) == EIGHT]
    return eights[0] if eights else DEFER  # `greedy` does the rest, calls and catches too.
