"""From an observation back to a full state, with the observer in seat 0."""

import math

import numpy as np

from ..._util.jit import compiled, inlined
from ...cards import MAU, MAU_MAU, NUM_CARDS
from ...observation import CARD_SCALE, DEBT_SCALE, MAX_SEVENS, OBSERVATION_SIZE
from ..bitsets import CardSet, count, has, nth, only, suit
from ..kernels import Seeds
from ..legal import debt_of_top, legal_actions, on_skip, on_wild, out_without_call, players_call
from ..observe import AT, Floats, write_observation
from ..rng import HIDDEN_CARDS, below, derive, next_bits, shuffle_stock
from ..state import CALLING, CATCHING, DRAWN, NONE, TURN, WISHING, State, States

# Why an observation fits no game, by the number that `read_observation` and its callers return.
PROBLEMS = (
    "",
    "the match is over",
    "its cards do not add up to one deck",
    "it shows no position that these rules can reach",
    "no deal honours its standing calls and the cards known to be held",
    "its values are rounded more coarsely than in float16",
)
FITS, FINISHED, BAD_CARDS, BAD_POSITION, NO_DEAL, TOO_COARSE = range(len(PROBLEMS))

SWAPS = 160  # Proposals for a weighted deal: about six for each hidden card.


@inlined
def read_flags(seen: Floats, start: int, size: int) -> int:
    members = 0
    for member in range(size):
        members |= only(member) if seen[start + member] else 0
    return members


@inlined
def read_choice(seen: Floats, start: int, size: int) -> int:
    flags = read_flags(seen, start, size)
    return nth(flags, 0) if flags else NONE


@inlined
def read_drawn_card(seen: Floats) -> int:
    its_suit, its_rank = read_choice(seen, AT.drawn_suit, 4), read_choice(seen, AT.drawn_rank, 8)
    return NONE if NONE in (its_suit, its_rank) else 8 * its_suit + its_rank


@inlined
def read_count(seen: Floats, index: int, scale: int) -> int:
    return int(seen[index] * scale + 0.5)


@inlined
def hand_size(seen: Floats, seat: int) -> int:
    return read_count(seen, AT.hand_sizes + seat, CARD_SCALE)


@inlined
def read_table(state: State, seen: Floats) -> None:
    state.hands[0] = read_flags(seen, AT.hand, NUM_CARDS)
    state.discarded = read_flags(seen, AT.discard, NUM_CARDS)
    state.held = read_flags(seen, AT.held, NUM_CARDS)
    state.top = read_choice(seen, AT.top_card, NUM_CARDS)
    state.suit = read_choice(seen, AT.suit, state.num_suits)
    state.drawn = read_drawn_card(seen)
    state.phase = read_choice(seen, AT.phase, 5)
    state.mover = read_choice(seen, AT.mover, state.num_players)
    state.owner = read_choice(seen, AT.turn_owner, state.num_players)
    state.dealer = read_choice(seen, AT.dealer, state.num_players)
    state.direction = -1 if seen[AT.reversed] else 1
    state.debt = read_count(seen, AT.debt, DEBT_SCALE)
    state.skip_pending = seen[AT.skip_pending] != 0
    state.stock_size = read_count(seen, AT.stock_size, CARD_SCALE)
    state.discard_size = count(state.discarded)
    state.turn = read_count(seen, AT.turn, state.max_round_turns)
    state.run_outs = read_count(seen, AT.run_outs, max(state.free_stocks, 0))
    state.endgame = seen[AT.endgame] != 0
    state.redeals = read_count(seen, AT.redeals, state.max_redeals)


@inlined
def read_seat(state: State, seat: int, seen: Floats) -> None:
    size = hand_size(seen, seat)
    state.calls[seat] = MAU if seen[AT.mau + seat] else MAU_MAU if seen[AT.mau_mau + seat] else NONE
    score = read_count(seen, AT.scores + seat, state.target_score)
    state.scores[seat] = min(score, state.target_score - 1)  # Rounding may lift it to the target.
    state.last_wish[seat] = read_choice(seen, AT.last_wish + 4 * seat, 4)
    state.last_suit[seat] = read_choice(seen, AT.last_suit + 4 * seat, 4)
    for which in range(4):
        index = AT.declined_suits + 4 * seat + which
        state.declined_suits[seat, which] = read_count(seen, index, size)


@inlined
def cards_add_up(state: State, seen: Floats) -> bool:
    total = state.stock_size + state.discard_size
    for seat in range(state.num_players):
        total += hand_size(seen, seat)
    return (
        total == count(state.deck)
        and not (state.discarded | state.hands[0] | state.held) & ~state.deck
        and count(state.hands[0]) == hand_size(seen, 0)
        and state.top != NONE
        and has(state.discarded, state.top)
        and not state.discarded & (state.hands[0] | state.held)
    )


@inlined
def debt_is_possible(state: State) -> bool:
    each = debt_of_top(state)
    return state.debt <= MAX_SEVENS * each and state.debt % each == 0 and state.phase != DRAWN


@inlined
def endgame_is_possible(state: State) -> bool:
    """It is due from the last run-out on, and begins with the next turn."""
    due = state.run_outs == state.free_stocks
    if state.endgame:
        return due
    return not due or state.phase != TURN or state.play_after_debt != 0


@inlined
def table_is_possible(state: State, seen: Floats) -> bool:
    if NONE in (state.suit, state.mover, state.owner, state.dealer):
        return False
    if (state.mover != state.owner) != (state.phase == CATCHING):
        return False
    if state.suit != suit(state.top) and not on_wild(state):
        return False
    if state.debt and not debt_is_possible(state):
        return False
    if state.skip_pending and not (state.counter_skip and on_skip(state) and state.phase == TURN):
        return False
    if not endgame_is_possible(state) or (state.phase == DRAWN and not state.play_drawn):
        return False
    if state.phase == CALLING or state.phase == CATCHING:
        return players_call(state) and hand_size(seen, state.owner) <= 1
    if state.phase == DRAWN and state.mover == 0:
        return state.drawn != NONE and has(state.hands[0], state.drawn)
    return state.phase != WISHING or on_wild(state)


@inlined
def seat_is_possible(state: State, seat: int, size: int) -> bool:
    if size == 0:  # Only while the others may catch a last wild card.
        return state.phase == CATCHING and seat == state.owner and out_without_call(state)
    return state.calls[seat] == NONE or (size == 1 and state.mau_calls != 0)


@inlined
def allowed_cards(state: State, seat: int) -> CardSet:
    """The cards that a seat's standing call lets it hold."""
    if state.calls[seat] == MAU_MAU:
        return state.wild_cards
    if state.calls[seat] == MAU and state.auto_calls:
        return state.deck & ~state.wild_cards
    return state.deck


@inlined
def hidden_cards(state: State) -> CardSet:
    return state.deck & ~state.discarded & ~state.hands[0]


@inlined
def a_deal_exists(state: State) -> bool:
    """Seats whose call binds them take held cards where they can; the rest must fit elsewhere."""
    hidden = hidden_cards(state)
    held, room = hidden & state.held, count(hidden) - state.stock_size
    for seat in range(1, state.num_players):
        allowed = allowed_cards(state, seat)
        if allowed != state.deck:
            if not hidden & allowed:
                return False
            card = only(nth(held & allowed if held & allowed else hidden & allowed, 0))
            hidden, held, room = hidden & ~card, held & ~card, room - 1
    return count(held) <= room and not state.hands[0] & ~allowed_cards(state, 0)


@inlined
def read_observation(state: State, seen: Floats) -> int:
    """Fill in all but the hidden cards, and say whether any deal of them would make a game."""
    read_table(state, seen)
    if state.phase == NONE:
        return FINISHED if seen[AT.seats] else BAD_POSITION
    if not cards_add_up(state, seen):
        return BAD_CARDS
    if not table_is_possible(state, seen):
        return BAD_POSITION
    for seat in range(state.num_players):
        read_seat(state, seat, seen)
        if not seat_is_possible(state, seat, hand_size(seen, seat)):
            return BAD_POSITION
    for place in range(state.discard_size - 1):  # The order under the top card decides nothing.
        state.discard[place] = nth(state.discarded ^ only(state.top), place)
    state.discard[state.discard_size - 1] = state.top
    return FITS if a_deal_exists(state) else NO_DEAL


@inlined
def compare(shown: Floats, seen: Floats) -> int:
    """Whether a sampled game shows what was seen, but for what float16 rounds away."""
    problem = FITS
    for index in range(OBSERVATION_SIZE):
        if shown[index] != seen[index]:
            _, exponent = math.frexp(max(shown[index], seen[index]))
            steps = abs(shown[index] - seen[index]) / math.ldexp(1.0, exponent - 11)  # Of float16.
            if steps > 4.001:  # More than even bfloat16 loses.
                return BAD_POSITION
            problem = TOO_COARSE if steps > 0.501 else problem
    return problem


@inlined
def pick(state: State, cards: CardSet) -> int:
    return nth(cards, below(next_bits(state), count(cards)))


@inlined
def try_deal(state: State, seen: Floats) -> bool:
    """Deal uniformly with no held card in the stock, and tell whether all calls are honoured."""
    left = hidden_cards(state)
    for _ in range(state.stock_size):
        left ^= only(pick(state, left & ~state.held))
    for seat in range(1, state.num_players):
        state.hands[seat] = 0
        for _ in range(hand_size(seen, seat)):
            state.hands[seat] |= only(pick(state, left & ~state.hands[seat]))
        if state.hands[seat] & ~allowed_cards(state, seat):
            return False
        left ^= state.hands[seat]
    return True


@inlined
def holder(state: State, card: int) -> int:
    """The seat that holds a hidden card, or 0 for the stock."""
    seat = 0
    for other in range(1, state.num_players):
        seat += other * has(state.hands[other], card)
    return seat


@inlined
def weight_at(state: State, weights: Floats, seat: int, card: int) -> float:
    if seat == 0:
        return 0.0 if has(state.held, card) else 1.0
    return float(weights[seat - 1, card]) if has(allowed_cards(state, seat), card) else 0.0


@inlined
def reweight_by_belief(state: State, weights: Floats) -> None:
    """Swap cards by the Metropolis rule, so a deal's chance nears the product of its weights."""
    hidden = hidden_cards(state)
    size = count(hidden)
    for place in range(size):  # The stock is laid afterwards; until then it lists the hidden cards.
        state.stock[place] = nth(hidden, place)
    in_hands = 0
    for seat in range(1, state.num_players):
        in_hands |= state.hands[seat]
    for _ in range(SWAPS if in_hands else 0):
        card, other = pick(state, in_hands), state.stock[below(next_bits(state), size)]
        here, there = holder(state, card), holder(state, other)
        before = weight_at(state, weights, here, card) * weight_at(state, weights, there, other)
        after = weight_at(state, weights, here, other) * weight_at(state, weights, there, card)
        if here != there and np.float64(next_bits(state)) / 2.0**64 * before < after:
            both = only(card) | only(other)
            state.hands[here] ^= both
            if there:
                state.hands[there] ^= both
            else:
                in_hands ^= both


@inlined
def lay_out_rest(state: State) -> None:
    """What no hand holds is the stock, and a card just drawn came from the stock."""
    left = hidden_cards(state)
    for seat in range(1, state.num_players):
        left ^= state.hands[seat]
    for place in range(state.stock_size):
        state.stock[place] = nth(left, 0)
        left &= left - 1
    shuffle_stock(state)
    if state.phase == DRAWN and state.mover != 0:
        hand = state.hands[state.mover]
        state.drawn = pick(state, hand & ~state.held if hand & ~state.held else hand)


@compiled
def sample(
    states: States, seeds: Seeds, seen: Floats, weights: Floats, scratch: Floats
) -> tuple[int, int]:
    """Make each state fit its observation. Returns the first row that none fits, and why."""
    for row in range(len(states)):
        state = states[row]
        problem = read_observation(state, seen[row])
        if problem != FITS:
            return row, problem
        state.seed, state.stream = seeds[row], derive(seeds[row], HIDDEN_CARDS, 0)
        while not try_deal(state, seen[row]):
            pass
        if len(weights):
            reweight_by_belief(state, weights[row])
        lay_out_rest(state)
        state.legal = legal_actions(state)
        write_observation(state, 0, scratch)
        problem = compare(scratch, seen[row])
        if problem != FITS:
            return row, problem
    return NONE, FITS
