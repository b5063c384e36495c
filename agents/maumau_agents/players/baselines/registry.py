"""The built-in players by name. A new player or version is one entry in `PLAYERS`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from typing import NamedTuple

from maumau_env import PRESETS, Rules

from ..agent import Agent
from ..networks.agent_file import AgentFile, differences
from ..networks.policy import PolicyPlayer
from .expert import ExpertPlayer, first_expert
from .heuristics import GreedyPlayer, RandomPlayer
from .search import first_search, second_search, third_search

_TABLES = ("standard", "german", "prsi", "timed")  # The presets that players are made for.
_HOARDERS = ("champion-v2-2p", "hoarder-v1-2p")  # These networks play to the clock of `timed`.


class Builtin(NamedTuple):
    make: Callable[..., Agent]  # From the rules and a seed; a network comes first if it has one.
    networks: tuple[str, ...] = ()  # Its files in weights/ begin with one of these, best first.
    made_for: tuple[str, ...] = _TABLES  # A bare name is the last version made for the table.


PLAYERS = {
    "random": Builtin(RandomPlayer),
    "greedy": Builtin(GreedyPlayer),
    "expert-v1": Builtin(first_expert),
    "expert-v2": Builtin(ExpertPlayer),
    "champion-v1": Builtin(PolicyPlayer, ("champion-v1",)),
    "champion-v2": Builtin(PolicyPlayer, ("champion-v2", "champion-v1"), _TABLES[1:]),
    "champion-v3": Builtin(PolicyPlayer, ("champion-v3", "champion-v1"), _TABLES[:3]),
    "hoarder-v1": Builtin(PolicyPlayer, ("hoarder-v1",)),
    "search-v1": Builtin(first_search, ("champion-v1",)),
    "search-v2": Builtin(second_search, ("champion-v2", "champion-v1"), _TABLES[1:]),
    "search-v3": Builtin(third_search, ("champion-v3", "champion-v1"), _TABLES[:3]),
}
BUILTIN_NAMES = tuple(dict.fromkeys(name.partition("-v")[0] for name in PLAYERS))


def full_name(name: str, rules: Rules | None = None) -> str | None:
    """The name with its version, as results record it; `None` if no built-in player has it.

    `search@512` is `search` with that effort. Without `rules`, a name whose version depends on
    them stays bare.
    """
    player, at, effort = name.strip().lower().partition("@")
    versions = [known for known in PLAYERS if player in (known, known.partition("-v")[0])]
    if not versions or (at and not (searches(player) and effort.isdecimal())):
        return None
    if player in PLAYERS:
        return player + at + effort
    newest = {table: version for version in versions for table in PLAYERS[version].made_for}
    if rules is not None:
        player = newest[_nearest_table(rules)]
    elif set(newest.values()) == {versions[-1]}:
        player = versions[-1]
    return player + at + effort


def _nearest_table(rules: Rules) -> str:
    if rules.free_stocks is None:
        return "timed"
    return min(_TABLES, key=lambda table: len(differences(rules, PRESETS[table])))


def searches(name: str) -> bool:
    """Whether this built-in player looks ahead, which takes an effort and much time."""
    return name.startswith("search")


def make_builtin(name: str, rules: Rules, seed: int) -> Agent:
    player, _, effort = (full_name(name, rules) or name).partition("@")
    make = PLAYERS[player].make
    if PLAYERS[player].networks:
        make = partial(make, shipped_network(player, rules))
    return make(rules, seed, int(effort)) if effort else make(rules, seed)


def builtin_network(name: str, rules: Rules) -> AgentFile | None:
    """The weights that this built-in player uses at this table, if it is a network and no more."""
    player = full_name(name, rules)
    if player in PLAYERS and PLAYERS[player].make is PolicyPlayer:
        return shipped_network(player, rules)
    return None


def shipped_network(name: str, rules: Rules) -> AgentFile:
    """Of the files of the player with this full name, the one for the likest table, size first."""

    def distance(agent: AgentFile) -> tuple[int, int]:
        seats = abs(agent.rules.num_players - rules.num_players)
        return seats, len(differences(rules, agent.rules))

    return min((file for stem in PLAYERS[name].networks for file in _files(stem)), key=distance)


@cache
def _files(network: str) -> list[AgentFile]:
    folder = files(__package__) / "weights"
    names = sorted(file.name for file in folder.iterdir() if file.name.startswith(f"{network}-"))
    return [
        replace(
            AgentFile.from_bytes((folder / name).read_bytes(), name),
            builtin=True,
            minds_ruling=name.startswith(_HOARDERS),
        )
        for name in names
    ]
