"""The players that come in the box, by name."""

from collections.abc import Callable

from maumau_env import Rules

from .network import champion
from .protocol import Agent
from .simple import GreedyPlayer, RandomPlayer

_PLAYERS: dict[str, Callable[[Rules, int], Agent]] = {
    "random": RandomPlayer,
    "greedy": GreedyPlayer,
    "expert-v1": GreedyPlayer,
    "champion-v1": champion,
    "search-v1": GreedyPlayer,
}
_NEWEST = {"expert": "expert-v1", "champion": "champion-v1", "search": "search-v1"}

BUILTIN_NAMES = ("random", "greedy", *_NEWEST)


def full_name(name: str) -> str | None:
    """The name with its version, as results record it; `None` if no built-in player has it."""
    name = name.strip().lower()
    name = _NEWEST.get(name, name)
    return name if name in _PLAYERS else None


def make_builtin(name: str, rules: Rules, seed: int) -> Agent:
    """The player that `full_name` gave this name."""
    return _PLAYERS[name](rules, seed)
