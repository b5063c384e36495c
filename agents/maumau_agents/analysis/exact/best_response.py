"""The exact best response to a policy, with perfect recall.

The responder's past matters only through its *belief*: the chance of each position that it cannot
rule out. So the walk goes from belief to belief, all of one depth at once. Positions with the same
future are merged, and so are equal beliefs, however they came about.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from maumau_env import NUM_ACTIONS, OBSERVATION_FIELDS, Positions, compiled

from ...players.agent import Ints, Probabilities
from .policy import Policy

MAX_POSITIONS = 2**16  # At one depth. More are solved in parts, which bounds the memory.
MAX_ENTRIES = 2**19
RESOLUTION = math.e * 1e12  # Beliefs that round alike are equal. No common chance is on an edge.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing.


class Branches(NamedTuple):
    """Every way on from some positions, by position."""

    row: Ints
    choice: Ints
    chance: Probabilities  # 1 for each of the responder's own actions.


def branches(positions: Positions, responder: int, policy: Policy) -> Branches:
    players, masks = positions.current_players, positions.choice_masks
    row, choice = np.divmod(np.flatnonzero(masks.view(np.bool_)), NUM_ACTIONS)
    chance = np.where(players[row] == Positions.CHANCE, 1 / np.bincount(row)[row], 1.0)

    seat = 1 - responder
    if len(moving := np.flatnonzero(players == seat)):
        firsts, number = distinct(positions.select(moving).keys(seat, recall=True))
        asked = positions.select(moving[firsts])
        table = policy(asked.observe(seat), masks[moving[firsts]], asked.recall(seat))
        own = players[row] == seat
        chance[own] = table[number[np.searchsorted(moving, row[own])], choice[own]]
    taken = chance > 0
    return Branches(row[taken], choice[taken], chance[taken])


@dataclass(frozen=True)
class Beliefs:
    """A sparse table: each entry gives one position its weight in one belief."""

    count: int
    positions: Positions
    belief: Ints
    position: Ints
    weight: Probabilities  # They sum to 1 in each belief.

    def select(self, numbers: Ints) -> Self:
        """These beliefs, numbered anew, with the positions that they need."""
        renumbered = np.full(self.count, -1)
        renumbered[numbers] = np.arange(len(numbers))
        belief = renumbered[self.belief]
        kept = np.flatnonzero(belief >= 0)
        firsts, position = distinct(self.position[kept])
        positions = self.positions.select(self.position[kept[firsts]])
        return type(self)(len(numbers), positions, belief[kept], position, self.weight[kept])


class Step(NamedTuple):
    """From the beliefs of one depth to those of the next, with a link for each thing seen."""

    beliefs: int  # How many there were before.
    chooser: Ints  # By option: its belief. A belief has one option, unless the responder moves.
    won: Probabilities  # By option: the chance that it wins at once.
    option: Ints  # By link, as are the rest.
    chance: Probabilities
    target: Ints

    def back_up(self, values: Probabilities) -> Probabilities:
        later = np.bincount(self.option, self.chance * values[self.target], len(self.won))
        best = np.zeros(self.beliefs)
        np.maximum.at(best, self.chooser, self.won + later)
        return best


@dataclass
class BestResponse:
    """One seat's best play against a policy in the other."""

    policy: Policy
    responder: int
    report: Callable[[float], None]  # Is told each further share of the work that is done.
    positions_seen: int = 0

    def win_rate(self, start: Positions) -> float:
        only = np.zeros(1, np.int64)
        return float(self._values(Beliefs(1, start, only, only, np.ones(1)), 1.0)[0])

    def _values(self, beliefs: Beliefs, share: float) -> Probabilities:
        """The chance to win, by belief."""
        steps = []
        while beliefs.count and not _too_many(beliefs):
            step, beliefs = self._step(beliefs)
            steps.append(step)
        values = np.empty(beliefs.count)
        if beliefs.count:
            halves = np.array_split(self._by_table(beliefs), 2)
            parts = [beliefs.select(half) for half in halves]
            del beliefs
            for half in halves:
                values[half] = self._values(parts.pop(0), share / 2)
        else:
            self.report(share)
        for step in reversed(steps):
            values = step.back_up(values)
        return values

    def _by_table(self, beliefs: Beliefs) -> Ints:
        """The beliefs sorted by the open cards, so that those that may yet merge stay together."""
        examples = np.empty(beliefs.count, np.int64)
        examples[beliefs.belief] = beliefs.position
        firsts, number = distinct(examples)
        observations = beliefs.positions.select(examples[firsts]).observe(self.responder)
        fields = OBSERVATION_FIELDS["discard"], OBSERVATION_FIELDS["top_card"]
        cards = np.hstack([observations[:, field] for field in fields])
        return np.argsort(np.packbits(cards > 0, axis=1).view(">u8")[number, 0], kind="stable")

    def _step(self, beliefs: Beliefs) -> tuple[Step, Beliefs]:
        positions, responder = beliefs.positions, self.responder
        self.positions_seen += len(positions)

        # Each position is followed once, however many beliefs it is in.
        ways = branches(positions, responder, self.policy)
        children = positions.after(ways.row, ways.choice)
        sight = children.keys(responder)
        future = sight + children.keys(1 - responder, recall=True)
        distinct_children, child = distinct(future)
        player = positions.current_players[ways.row]
        action = np.where(player == Positions.CHANCE, 0, ways.choice)
        _, percepts = distinct(sight + action.view(np.uint64))

        # Each belief splits by what the responder gets to see.
        entry, way = _pairs(beliefs.position, np.bincount(ways.row, minlength=len(positions)))
        links, link = distinct(beliefs.belief[entry] * len(percepts) + percepts[way])
        firsts, number = distinct(link * len(child) + child[way])
        weight = _sums(number, beliefs.weight[entry] * ways.chance[way])
        link, reached = link[firsts], way[firsts]
        chance = _sums(link, weight)
        weight = weight / chance[link].clip(sys.float_info.min)  # Tiny chances may multiply to 0.

        # A link ends with the game, or if the responder has a sure win in its place.
        source, first_way = beliefs.belief[entry[links]], way[links]
        options, option = distinct(
            source * NUM_ACTIONS + (action * (player == responder))[first_way]
        )
        winner = children.winners[first_way]
        won = _sums(option, chance * (winner == responder))
        settled = np.bincount(source[options], won > 1 - 1 / RESOLUTION) > 0
        going = np.flatnonzero((winner < 0) & ~settled[source])

        # Of equal beliefs, the first stands for all.
        keys = np.zeros(len(links), np.uint64)
        np.add.at(keys, link, future[reached] * np.rint(weight * RESOLUTION).astype(np.uint64))
        kept, target = distinct(keys[going])
        step = Step(beliefs.count, source[options], won, option[going], chance[going], target)
        split = Beliefs(len(links), children, link, distinct_children[child[reached]], weight)
        return step, split.select(going[kept])


def _sums(groups: Ints, values: Probabilities) -> Probabilities:
    return np.asarray(np.bincount(groups, values), np.float64)


def _too_many(beliefs: Beliefs) -> bool:
    crowded = len(beliefs.positions) > MAX_POSITIONS or len(beliefs.belief) > MAX_ENTRIES
    return crowded and beliefs.count > 1


def _pairs(position: Ints, widths: Ints) -> tuple[Ints, Ints]:
    """Every entry with every way on from its position. `widths` counts those by position."""
    counts = widths[position]
    entry = np.repeat(np.arange(len(position)), counts)
    return entry, np.arange(len(entry)) + (widths.cumsum()[position] - counts.cumsum())[entry]


def distinct(keys: NDArray[Any]) -> tuple[Ints, Ints]:
    """Where each distinct 64-bit key first stands, and for every key which of those it is.

    It is `np.unique` by a hash table: several times as fast, and in the order of first appearance.
    """
    bits = (2 * len(keys) + 1).bit_length()
    firsts, numbers = np.empty((2, len(keys)), np.int64)
    count = _number(keys.view(np.uint64), bits, np.zeros(2**bits, np.int32), firsts, numbers)
    return firsts[:count], numbers


@compiled
def _number(
    keys: NDArray[np.uint64], bits: int, table: NDArray[np.int32], firsts: Ints, numbers: Ints
) -> int:
    """A slot of the table holds a key's first row plus one."""
    count = 0
    for row, key in enumerate(keys):
        slot = np.int64(key * _SPREAD >> np.uint64(64 - bits))
        while table[slot] and keys[table[slot] - 1] != key:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot]:
            numbers[row] = numbers[table[slot] - 1]
        else:
            table[slot], firsts[count], numbers[row] = row + 1, row, count
            count += 1
    return count
