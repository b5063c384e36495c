"""The cards that a seat did not see in a round, drawn anew to fit all that it did see.

No rule is known here. The round is replayed with a guess, and a card of the guess is exchanged as
long as that replays no less of it. Once all of it replays, the same exchanges are a Markov chain in
which every fitting guess is equally likely.
"""

import numpy as np

from ..._util.jit import compiled, inlined
from ...cards import MAU, MAU_MAU, NUM_CARDS
from ..bitsets import count, nth
from ..chance_nodes import Node
from ..legal import allows
from ..rng import HIDDEN_CARDS, below, derive
from ..state import NONE, Ints, Seeds
from .tree import Nodes, choices_at, follow

SWEEPS = 48  # Exchanges that are tried for each hidden card, after the first guess that fits.
PATIENCE = 200_000  # Exchanges without any progress, after which no guess is taken to fit.


@compiled  # Not inlined, which would compile the rules three times.
def replay(nodes: Nodes, seat: int, shown: Ints, hidden: Ints, path: Ints) -> tuple[int, int, int]:
    """Play on from `nodes[2]`, and write each choice into `path`.

    Returns how many choices replay, how many hidden cards were asked for, and the last one tried.
    """
    here, told, asked, choice, mover = 2, 0, 0, NONE, NONE
    for step in range(len(path)):
        node: Node = nodes[here]
        if node.offered and node.taker != seat and node.taker != NONE:
            if asked == len(hidden):
                return step, asked, choice
            choice, asked = hidden[asked], asked + 1
        elif told < len(shown):
            choice, told = shown[told], told + 1
        else:
            return step, asked, choice
        if node.auto_calls and MAU <= choice <= MAU_MAU:  # Heard, but chosen by nobody.
            path[step] = NONE
            if node.calls[mover] != choice:
                return step, asked, choice
        elif allows(choices_at(node), choice):
            path[step], mover = choice, node.mover
            follow(nodes, here, choice, nodes, (here + 1) & 1)
            here = (here + 1) & 1
        else:
            return step, asked, choice
    return len(path), asked, choice


@inlined
def exchange(hidden: Ints, slot: int, card: int) -> None:
    """Put a card into a slot. If a later slot had it, that one gets the old card."""
    for later in range(slot + 1, len(hidden)):
        if hidden[later] == card:
            hidden[later] = hidden[slot]
            break
    hidden[slot] = card


@compiled
def resample(nodes: Nodes, seat: int, shown: Ints, guesses: Ints, seeds: Seeds, path: Ints) -> bool:
    """Fill `path` with a round that fits, if there is one. `guesses` has two rows of zeros."""
    kept, guess, deck = guesses[0], guesses[1], nodes[2].deck
    reached, asked, failed = replay(nodes, seat, shown, kept, path)
    tries, last_try = 0, PATIENCE if reached < len(path) else SWEEPS * len(kept)
    while asked and tries < last_try:
        tries += 1
        slot = below(derive(seeds[0], HIDDEN_CARDS, 2 * tries), asked)
        bits = derive(seeds[0], HIDDEN_CARDS, 2 * tries + 1)
        card = nth(deck, below(bits, count(deck)))
        if reached < len(path):  # Often the newest card is at fault, or the failed one is wanted.
            slot = asked - 1 if bits & np.uint64(1) else slot
            card = failed if bits & np.uint64(2) and 0 <= failed < NUM_CARDS else card
        for index in range(len(kept)):
            guess[index] = kept[index]
        exchange(guess, slot, card)
        result = replay(nodes, seat, shown, guess, path)
        if result[0] > reached:
            last_try = tries + (PATIENCE if result[0] < len(path) else SWEEPS * len(kept))
        if result[0] >= reached:
            kept, guess, (reached, asked, failed) = guess, kept, result
    return replay(nodes, seat, shown, kept, path)[0] == len(path)
