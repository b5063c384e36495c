"""The players that come in the box, by name."""

from collections.abc import Callable

from maumau_env import Rules

from .expert import ExpertPlayer
from .network import champion
from .protocol import Agent
from .search import SearchPlayer
from .simple import GreedyPlayer, RandomPlayer

_PLAYERS: dict[str, Callable[..., Agent]] = {
    "random": RandomPlayer,
    "greedy": GreedyPlayer,
    "expert-v1": ExpertPlayer,
    "champion-v1": champion,
    "search-v1": SearchPlayer,
}
_NEWEST = {"expert": "expert-v1", "champion": "champion-v1", "search": "search-v1"}

BUILTIN_NAMES = ("random", "greedy", *_NEWEST)


def full_name(name: str) -> str | None:
    """The name with its version, as results record it; `None` if no built-in player has it.

    `search@512` is `search` with that effort.
    """
    player, at, effort = name.strip().lower().partition("@")
    player = _NEWEST.get(player, player)
    if player not in _PLAYERS or (at and not (searches(player) and effort.isdecimal())):
        return None
    return player + at + effort


def searches(name: str) -> bool:
    """Whether the player with this full name looks ahead, which takes an effort and much time."""
    return _PLAYERS[name.partition("@")[0]] is SearchPlayer


def make_builtin(name: str, rules: Rules, seed: int) -> Agent:
    """The player that `full_name` gave this name."""
    player, _, effort = name.partition("@")
    return _PLAYERS[player](rules, seed, *([int(effort)] if effort else []))
