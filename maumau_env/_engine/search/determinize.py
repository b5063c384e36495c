"""From an observation back to a full state, with the observer in seat 0."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._util.jit import compiled, inlined
from ...cards import MAU, MAU_MAU, NUM_CARDS
from ...observation import CARD_SCALE, DEBT_SCALE, MAX_SEVENS, OBSERVATION_FIELDS, OBSERVATION_SIZE
from ...rules import Rules
from ..bitsets import CardSet, as_set, count, has, nth, only, suit
from ..legal import debt_of_top, legal_actions, on_skip, on_wild, out_without_call, players_call
from ..observe import AT, write_observation
from ..rng import HIDDEN_CARDS, below, derive, next_bits, shuffle_stock
from ..state import (
    CALLING,
    CATCHING,
    DRAWN,
    NONE,
    TURN,
    WISHING,
    Floats,
    Seeds,
    State,
    States,
    blank_states,
)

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
def read_choice(observation: Floats, start: int, size: int) -> int:
    flags = as_set(observation, start, size)
    return nth(flags, 0) if flags else NONE


@inlined
def read_drawn_card(observation: Floats) -> int:
    its_suit = read_choice(observation, AT.drawn_suit, 4)
    its_rank = read_choice(observation, AT.drawn_rank, 8)
    return NONE if NONE in (its_suit, its_rank) else 8 * its_suit + its_rank


@inlined
def read_count(observation: Floats, index: int, scale: int) -> int:
    return int(observation[index] * scale + 0.5)


@inlined
def hand_size(observation: Floats, seat: int) -> int:
    return read_count(observation, AT.hand_sizes + seat, CARD_SCALE)


@inlined
def read_table(state: State, observation: Floats) -> None:
    state.hands[0] = as_set(observation, AT.hand, NUM_CARDS)
    state.discarded = as_set(observation, AT.discard, NUM_CARDS)
    state.held = as_set(observation, AT.held, NUM_CARDS)
    state.top = read_choice(observation, AT.top_card, NUM_CARDS)
    state.suit = read_choice(observation, AT.suit, state.num_suits)
    state.drawn = read_drawn_card(observation)
    state.phase = read_choice(observation, AT.phase, 5)
    state.mover = read_choice(observation, AT.mover, state.num_players)
    state.owner = read_choice(observation, AT.turn_owner, state.num_players)
    state.dealer = read_choice(observation, AT.dealer, state.num_players)
    state.direction = -1 if observation[AT.reversed] else 1
    state.debt = read_count(observation, AT.debt, DEBT_SCALE)
    state.skip_pending = observation[AT.skip_pending] != 0
    state.stock_size = read_count(observation, AT.stock_size, CARD_SCALE)
    state.discard_size = count(state.discarded)
    state.turn = read_count(observation, AT.turn, state.max_round_turns)
    state.run_outs = read_count(observation, AT.run_outs, max(state.free_stocks, 0))
    state.endgame = observation[AT.endgame] != 0
    state.redeals = read_count(observation, AT.redeals, state.max_redeals)


@inlined
def read_seat(state: State, seat: int, observation: Floats) -> None:
    size = hand_size(observation, seat)
    state.calls[seat] = (
        MAU if observation[AT.mau + seat] else MAU_MAU if observation[AT.mau_mau + seat] else NONE
    )
    score = read_count(observation, AT.scores + seat, state.target_score)
    state.scores[seat] = min(score, state.target_score - 1)  # Rounding may lift it to the target.
    state.last_wish[seat] = read_choice(observation, AT.last_wish + 4 * seat, 4)
    state.last_suit[seat] = read_choice(observation, AT.last_suit + 4 * seat, 4)
    for which in range(4):
        index = AT.declined_suits + 4 * seat + which
        state.declined_suits[seat, which] = read_count(observation, index, size)


@inlined
def cards_add_up(state: State, observation: Floats) -> bool:
    total = state.stock_size + state.discard_size
    for seat in range(state.num_players):
        total += hand_size(observation, seat)
    return (
        total == count(state.deck)
        and not (state.discarded | state.hands[0] | state.held) & ~state.deck
        and count(state.hands[0]) == hand_size(observation, 0)
        and state.top != NONE
        and has(state.discarded, state.top)
        and not state.discarded & (state.hands[0] | state.held)
    )


@inlined
def debt_is_possible(state: State) -> bool:
    draws = debt_of_top(state)
    return state.debt <= MAX_SEVENS * draws and state.debt % draws == 0 and state.phase != DRAWN


@inlined
def endgame_is_possible(state: State) -> bool:
    """It is due from the last run-out on, and begins with the next turn."""
    due = state.run_outs == state.free_stocks
    if state.endgame:
        return due
    return not due or state.phase != TURN or state.play_after_debt != 0


@inlined
def table_is_possible(state: State, observation: Floats) -> bool:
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
        return players_call(state) and hand_size(observation, state.owner) <= 1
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
def read_observation(state: State, observation: Floats) -> int:
    """Fill in all but the hidden cards, and say whether any deal of them would make a game."""
    read_table(state, observation)
    if state.phase == NONE:
        return FINISHED if observation[AT.seats] else BAD_POSITION
    if not cards_add_up(state, observation):
        return BAD_CARDS
    if not table_is_possible(state, observation):
        return BAD_POSITION
    for seat in range(state.num_players):
        read_seat(state, seat, observation)
        if not seat_is_possible(state, seat, hand_size(observation, seat)):
            return BAD_POSITION
    for place in range(state.discard_size - 1):  # The order under the top card decides nothing.
        state.discard[place] = nth(state.discarded ^ only(state.top), place)
    state.discard[state.discard_size - 1] = state.top
    return FITS if a_deal_exists(state) else NO_DEAL


@inlined
def compare(shown: Floats, observation: Floats) -> int:
    """Whether a sampled game shows the observation, but for what float16 rounds away."""
    problem = FITS
    for index in range(OBSERVATION_SIZE):
        if shown[index] != observation[index]:
            _, exponent = math.frexp(max(shown[index], observation[index]))
            float16_step = math.ldexp(1.0, exponent - 11)
            steps = abs(shown[index] - observation[index]) / float16_step
            if steps > 4.001:  # More than even bfloat16 loses.
                return BAD_POSITION
            problem = TOO_COARSE if steps > 0.501 else problem
    return problem


@inlined
def pick(state: State, cards: CardSet) -> int:
    return nth(cards, below(next_bits(state), count(cards)))


@inlined
def try_deal(state: State, observation: Floats) -> bool:
    """Deal uniformly with no held card in the stock, and tell whether all calls are honoured."""
    left = hidden_cards(state)
    for _ in range(state.stock_size):
        left ^= only(pick(state, left & ~state.held))
    for seat in range(1, state.num_players):
        state.hands[seat] = 0
        for _ in range(hand_size(observation, seat)):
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
    states: States, seeds: Seeds, observation: Floats, weights: Floats, scratch: Floats
) -> tuple[int, int]:
    """Make each state fit its observation. Returns the first row that none fits, and why."""
    for row in range(len(states)):
        state = states[row]
        problem = read_observation(state, observation[row])
        if problem != FITS:
            return row, problem
        state.seed, state.stream = seeds[row], derive(seeds[row], HIDDEN_CARDS, 0)
        while not try_deal(state, observation[row]):
            pass
        if len(weights):
            reweight_by_belief(state, weights[row])
        lay_out_rest(state)
        state.legal = legal_actions(state)
        write_observation(state, 0, scratch)
        problem = compare(scratch, observation[row])
        if problem != FITS:
            return row, problem
    return NONE, FITS


def determinize(
    rules: Rules, observations: ArrayLike, seeds: NDArray[np.uint64], weights: ArrayLike | None
) -> States:
    """One sampled state for each observation and seed."""
    vectors = np.array(observations, np.float32, order="C")
    if vectors.shape != (len(seeds), OBSERVATION_SIZE):
        raise ValueError(
            f"An observation must have shape ({OBSERVATION_SIZE},), not {vectors.shape[1:]}."
        )
    if not (vectors.min() >= 0 and vectors.max() <= 1):
        raise ValueError("An observation's values must all lie from 0 to 1.")
    states = blank_states(rules, len(vectors))
    scratch = np.empty(OBSERVATION_SIZE, np.float32)
    row, problem = sample(states, seeds, vectors, _as_weights(weights, states), scratch)
    if problem != FITS:
        which = "this observation" if len(vectors) == 1 else f"observation {row}"
        reason = PROBLEMS[problem]
        seats = np.count_nonzero(vectors[row, OBSERVATION_FIELDS["seats"]])
        if seats not in (0, rules.num_players):
            reason = f"it shows {seats} players, and the rules say {rules.num_players}"
        raise ValueError(f"No game fits {which}: {reason}.")
    return states


def _as_weights(weights: ArrayLike | None, states: States) -> NDArray[np.float32]:
    if weights is None:
        return np.empty((0, 0, 0), np.float32)
    array = np.array(weights, np.float32, order="C")
    shape = (len(states), int(states["num_players"][0]) - 1, NUM_CARDS)
    if array.shape != shape:
        raise ValueError(f"weights must have shape {shape}, not {array.shape}.")
    if not (array.min() > 0 and array.max() < np.inf):
        raise ValueError("weights must all be finite and above 0.")
    return array
