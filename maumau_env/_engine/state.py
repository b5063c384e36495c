"""One game as one flat record of integers. It holds its own rules, so a function needs no more."""

from dataclasses import asdict
from functools import lru_cache
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..cards import NUM_CARDS
from ..observation import PHASES
from ..rules import MAX_PLAYERS, Rules

TURN, DRAWN, CALLING, CATCHING, WISHING, OVER = range(len(PHASES))
NONE = -1  # No seat, card, suit or call.

# Each annotation gives a slot's NumPy type and shape. Signed types keep Numba from using floats.
Small: TypeAlias = Annotated[int, "i1"]
Medium: TypeAlias = Annotated[int, "i2"]
BitSet: TypeAlias = Annotated[int, "i8"]
Chance: TypeAlias = Annotated[np.uint64, "u8"]
SmallPerSeat: TypeAlias = Annotated[list[int], "i1", (MAX_PLAYERS,)]
Hands: TypeAlias = Annotated[list[int], "i8", (MAX_PLAYERS,)]
Pile: TypeAlias = Annotated[list[int], "i1", (NUM_CARDS,)]


class State:
    """The slots of the record. Compiled code reads and writes them as attributes."""

    legal: BitSet  # The mover's actions, kept current so that a check is one bit test.
    hands: Hands
    discarded: BitSet  # The cards of `discard`, as a set.
    held: BitSet  # The cards that a reshuffle showed to be in some hand.
    deck: BitSet
    wild_cards: BitSet
    seed: Chance
    stream: Chance  # Where this round's shuffles stand.

    scores: Annotated[list[int], "i2", (MAX_PLAYERS,)]
    turn: Medium  # Counted from 1; 0 while the turned-up card acts.
    phase: Small
    mover: Small
    owner: Small  # Whose turn it is. Others move in it only to catch.
    dealer: Small
    direction: Small  # 1 to the left, -1 to the right.
    top: Small
    suit: Small  # The suit in force.
    debt: Small
    skip_pending: Small  # Under `counter_skip`: the mover faces a skip.
    drawn: Small
    stock_size: Small
    discard_size: Small
    calls: SmallPerSeat
    run_outs: Small  # Of the stock in this round, counted up to `free_stocks`.
    endgame: Small
    redeals: Small  # In this match.

    num_players: Small
    target_score: Medium
    max_round_turns: Medium
    free_stocks: Small  # Or `NONE`.
    max_redeals: Small
    hand_size: Small
    auto_calls: Small
    stack_sevens: Small
    play_after_debt: Small
    jack_on_jack: Small
    nine_reverses: Small
    jack_finish_doubles: Small
    start_card_acts: Small
    skip_rank: Small  # A rank's id, or `NONE`.
    again_rank: Small
    seven_draws: Small
    counter_skip: Small
    play_drawn: Small
    free_draw: Small
    mau_calls: Small
    num_suits: Small
    card_points: Annotated[list[int], "i1", (8,)]

    event_mover: Small  # The last step, as `history` writes it down.
    event_owner: Small
    num_pending: Small
    pending_events: Annotated[list[int], "i1", (NUM_CARDS + 1,)]

    last_wish: SmallPerSeat
    last_suit: SmallPerSeat
    declined_suits: Annotated[NDArray[np.int8], "i1", (MAX_PLAYERS, 4)]

    stock: Pile  # Both piles lie bottom first.
    discard: Pile

    rounds: Annotated[int, "i4"]  # How many have ended. The slots below tell of the last one.
    round_winner: Small  # `NONE` if it was dealt again.
    round_card: Small
    round_blocked: Small
    round_endgame: Small
    round_losses: Annotated[list[int], "i2", (MAX_PLAYERS,)]
    round_hands: Hands


RECORD = np.dtype(
    [(name, *slot.__metadata__) for name, slot in State.__annotations__.items()], align=True
)

States: TypeAlias = NDArray[Any]  # A vector of `RECORD`.
Ints: TypeAlias = NDArray[np.int64]
Seeds: TypeAlias = NDArray[np.uint64]
Floats: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.int8]
Events: TypeAlias = NDArray[np.int16]


@lru_cache(1024)
def _blank_state(rules: Rules) -> bytearray:
    state = np.zeros(1, RECORD)
    slots = asdict(rules) | {
        "deck": sum(1 << card for card in rules.cards),
        "wild_cards": sum(1 << card for card in rules.cards if rules.power_of(card) == "wild"),
        "skip_rank": rules.rank_with("skip"),
        "again_rank": rules.rank_with("again"),
    }
    for name in slots.keys() & State.__annotations__.keys():
        state[name] = NONE if slots[name] is None else slots[name]
    return bytearray(state.tobytes())


def blank_states(rules: Rules, count: int) -> States:
    """Records that hold these rules and no cards yet."""
    return np.frombuffer(_blank_state(rules) * count, RECORD)


def copy_states(states: States) -> States:
    """By bytes, since NumPy would copy the records slot by slot."""
    return np.frombuffer(bytearray(states.tobytes()), RECORD)
