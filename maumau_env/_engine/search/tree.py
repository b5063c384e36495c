"""The game as a tree, with a chance node before each card that leaves the stock.

The rules cannot pause in mid-action. So an action is tried with the cards named so far; if it wants
another, it is taken back, and the node waits for the caller to name that one.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._util.jit import compiled, inlined
from ...cards import NUM_ACTIONS
from ...observation import OBSERVATION_SIZE
from ...rules import Rules
from ..bitsets import ActionSet
from ..chance_nodes import NODE, Node
from ..history import emit_events
from ..legal import allows
from ..moves import apply, begin_match, shuffle_deck
from ..observe import write_mask, write_observation
from ..rng import GOLDEN, scramble
from ..state import NONE, OVER, RECORD, Floats, Ints, Mask, Seeds, blank_states

Nodes: TypeAlias = NDArray[Any]  # A vector of `NODE`.
Recalls: TypeAlias = NDArray[np.int16]  # By node, seat and event.

DEAL = NUM_ACTIONS  # As a node's action. Until it is done, the state shows a stand-in for the deal.
CHANCE, TERMINAL = -1, -4  # In place of the seat to move. The numbers are OpenSpiel's.

# One random factor for each value of an observation.
_COUNTS: Any = GOLDEN * np.arange(1, OBSERVATION_SIZE + 1, dtype=np.uint64)
_FACTORS: Any = scramble(scramble(_COUNTS))
_RESOLUTION = 16_777_213  # A prime: with a power of two, every flag would end in zero bits.


def first_node(rules: Rules, scores: Any = 0, redeals: int = 0) -> Nodes:
    """A round before its first card. The last seat deals."""
    nodes = np.zeros(1, NODE)
    nodes[list(RECORD.names or ())] = blank_states(rules, 1)
    nodes["scores"][:, : rules.num_players] = scores
    nodes["redeals"] = redeals
    nodes["dealer"], nodes["action"] = rules.num_players - 1, DEAL
    _try_first(nodes)
    return nodes


@inlined
def try_action(node: Node) -> None:
    node.offered = node.num_taken = 0
    if node.action == DEAL:
        shuffle_deck(node)
        begin_match(node)
    else:
        apply(node, node.action)


@inlined
def choices_at(node: Node) -> ActionSet:
    return node.offered if node.offered else node.legal


@inlined
def player_at(node: Node) -> int:
    return CHANCE if node.offered else TERMINAL if node.phase == OVER else node.mover


@inlined
def is_dealing(node: Node) -> bool:
    return node.offered != 0 and node.action == DEAL


@inlined
def record_choice(node: Node, choice: int) -> None:
    if node.offered:
        node.given[node.num_given], node.given_to[node.num_given] = choice, node.taker
        node.num_given += 1
    else:
        node.action, node.num_given = choice, 0


@inlined
def follow(parents: Nodes, row: int, choice: int, children: Nodes, index: int) -> None:
    """Write where an action or a card leads. The two records must not be the same."""
    children[index] = parents[row]
    child: Node = children[index]
    record_choice(child, choice)
    try_action(child)
    if child.offered and child.rounds_at_offer != parents[row].rounds & 1:
        child.action, child.num_given = DEAL, 0  # The action is done, and it ended the round.
    elif child.offered:
        offered, taker = child.offered, child.taker
        children[index] = parents[row]
        record_choice(child, choice)
        child.offered, child.taker = offered, taker


@inlined
def mix(key: np.uint64, number: int) -> np.uint64:
    return scramble(key + GOLDEN * np.uint64(number + 1))


@inlined
def observation_key(node: Node, seat: int, in_order: bool, scratch: Floats) -> np.uint64:
    """A hash of a seat's observation, and of what it has seen of the action that waits."""
    write_observation(node, seat, scratch)
    key = np.uint64(0)
    for index in range(OBSERVATION_SIZE):
        key += np.uint64(np.int32(scratch[index] * np.float32(_RESOLUTION))) * _FACTORS[index]
    if node.offered:
        key = mix(mix(key, node.action), node.num_given)
        for place in range(node.num_given):
            if node.given_to[place] == seat:
                key += mix(np.uint64(place if in_order else 0), node.given[place])
    return mix(key, seat)


# The functions that Python calls


@compiled
def _try_first(nodes: Nodes) -> None:
    try_action(nodes[0])


@compiled
def follow_all(parents: Nodes, rows: Ints, choices: Ints, children: Nodes, recalls: Recalls) -> int:
    """`recalls` come as the parents' and leave as the children's. Returns the first bad choice."""
    for index, row in enumerate(rows):
        if not allows(choices_at(parents[row]), choices[index]):
            return index
        follow(parents, row, choices[index], children, index)
        if recalls.shape[2] and not children[index].offered:
            emit_events(children[index], recalls[index])
    return NONE


@compiled
def write_players(nodes: Nodes, out: Ints) -> None:
    for row in range(len(nodes)):
        out[row] = player_at(nodes[row])


@compiled
def write_choices(nodes: Nodes, out: Mask) -> None:
    for row in range(len(nodes)):
        write_mask(choices_at(nodes[row]), out[row])


@compiled
def observe(nodes: Nodes, seat: int, out: Floats) -> None:
    """`out` comes as zeros, and stays so during a deal."""
    for row in range(len(nodes)):
        if not is_dealing(nodes[row]):
            write_observation(nodes[row], seat, out[row])


@compiled
def write_keys(nodes: Nodes, seat: int, recalls: Recalls, scratch: Floats, out: Seeds) -> None:
    for row in range(len(nodes)):
        if player_at(nodes[row]) == TERMINAL:
            out[row] = mix(GOLDEN, nodes[row].round_winner)
            continue
        in_order = recalls.shape[2] > 0 and not is_dealing(nodes[row])  # As events tell them.
        key = observation_key(nodes[row], seat, in_order, scratch)
        for event in recalls[row, seat]:
            key = mix(key, event)
        out[row] = key
