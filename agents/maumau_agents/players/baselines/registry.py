"""The players that come in the box, by name."""

from collections.abc import Callable
from functools import partial

from maumau_env import Rules

from ..agent import Agent
from ..networks.agent_file import AgentFile
from ..networks.policy import PolicyPlayer, shipped_network
from .expert import ExpertPlayer, first_expert
from .heuristics import GreedyPlayer, RandomPlayer
from .search import first_search, second_search

_NETWORKS = ("champion-v1", "champion-v2", "hoarder-v1")


def _network_player(name: str, rules: Rules, seed: int) -> Agent:
    return PolicyPlayer(shipped_network(name, rules), rules, seed)


_PLAYERS: dict[str, Callable[..., Agent]] = {
    "random": RandomPlayer,
    "greedy": GreedyPlayer,
    "expert-v1": first_expert,
    "expert-v2": ExpertPlayer,
    **{name: partial(_network_player, name) for name in _NETWORKS},
    "search-v1": first_search,
    "search-v2": second_search,
}
_NEWEST = {name.partition("-v")[0]: name for name in _PLAYERS}  # The last of its versions.

BUILTIN_NAMES = tuple(_NEWEST)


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
    return name.startswith("search-")


def make_builtin(name: str, rules: Rules, seed: int) -> Agent:
    """The player that `full_name` gave this name."""
    player, _, effort = name.partition("@")
    return _PLAYERS[player](rules, seed, *([int(effort)] if effort else []))


def builtin_network(name: str | None, rules: Rules) -> AgentFile | None:
    """The weights that the player with this full name uses at this table, if it is a network."""
    return shipped_network(name, rules) if name in _NETWORKS else None
