"""What each action does, in the order of docs/rules.md."""

import numpy as np

from .._util.jit import inlined
from ..cards import CATCH, DRAW, MAU, NINE, NUM_CARDS, PASS, WISH_C
from ..rules import MAX_PLAYERS
from .bitsets import count, has, only, points, rank, suit
from .chance_nodes import resolve_chance_node
from .history import (
    RESHUFFLED,
    TAKEN,
    begin_events,
    clear_events,
    forget_round,
    push_event,
    remember_decline,
    remember_play,
    remember_reshuffle,
)
from .legal import (
    can_take_card,
    debt_of_top,
    legal_actions,
    on_skip,
    on_wild,
    out_without_call,
    players_call,
    right_call,
)
from .rng import DECK, FIRST_DEALER, RESHUFFLES, below, derive, shuffle_stock
from .state import CALLING, CATCHING, DRAWN, NONE, OVER, TURN, WISHING, Floats, State

PENALTY = 2
POINTS_SCALE = 150


@inlined
def neighbour(state: State, seat: int, direction: int) -> int:
    """The next seat to the left (1) or to the right (-1)."""
    seat += direction
    return state.num_players - 1 if seat < 0 else 0 if seat == state.num_players else seat


# Taking cards


@inlined
def take_from_stock(state: State, seat: int) -> int:
    """The next card, for that seat or, with `NONE`, for the table."""
    resolve_chance_node(state, seat)
    state.stock_size -= 1
    return state.stock[state.stock_size]


@inlined
def reshuffle(state: State) -> None:
    """The discards under the top card become the stock."""
    remember_reshuffle(state)
    push_event(state, RESHUFFLED)
    state.stock_size = state.discard_size - 1
    for place in range(state.stock_size):
        state.stock[place] = state.discard[place]
    shuffle_stock(state)
    state.discard[0], state.discard_size, state.discarded = state.top, 1, only(state.top)


@inlined
def take_cards(state: State, number: int) -> None:
    """The turn's owner takes that many cards, or what there is; the rest is forgiven."""
    for _ in range(number):
        if not can_take_card(state):
            return
        if state.stock_size == 0:
            reshuffle(state)
        state.drawn = take_from_stock(state, state.owner)
        state.run_outs += (state.stock_size == 0) & (state.run_outs < state.free_stocks)
        push_event(state, TAKEN + state.drawn)
        state.hands[state.owner] |= only(state.drawn)
        state.calls[state.owner] = NONE


# Turns


@inlined
def begin_turn(state: State, seat: int) -> None:
    """`apply` blocks the round if this is one turn too many."""
    state.mover = state.owner = seat
    state.phase = TURN
    state.turn += 1
    if state.turn <= state.max_round_turns:
        state.endgame = state.run_outs == state.free_stocks


@inlined
def end_turn(state: State) -> None:
    begin_turn(state, neighbour(state, state.owner, state.direction))


@inlined
def draw(state: State) -> None:
    remember_decline(state)
    owed, state.debt = state.debt, 0
    take_cards(state, max(owed, 1))
    if not owed and state.play_drawn:
        state.phase = DRAWN
    elif not owed or not state.play_after_debt:
        end_turn(state)


@inlined
def lay_on_pile(state: State, card: int) -> None:
    state.discard[state.discard_size] = card
    state.discard_size += 1
    state.discarded |= only(card)
    state.top, state.suit = card, suit(card)


@inlined
def reverse_on_nine(state: State) -> None:
    if state.num_players > 2 and state.nine_reverses and rank(state.top) == NINE:
        state.direction = -state.direction


@inlined
def skip_next(state: State) -> None:
    if state.counter_skip:
        state.skip_pending = True
    else:
        state.owner = neighbour(state, state.owner, state.direction)
    end_turn(state)


@inlined
def use_power(state: State) -> None:
    """The top card acts, unless it was its player's last."""
    state.mover = state.owner
    if not state.hands[state.owner]:
        state.phase = OVER
    elif on_wild(state):
        state.phase = WISHING
    elif on_skip(state):
        skip_next(state)
    elif rank(state.top) == state.again_rank:
        begin_turn(state, state.owner)
    else:
        state.debt += debt_of_top(state)
        end_turn(state)


@inlined
def ask_next_to_catch(state: State) -> None:
    state.mover, state.phase = neighbour(state, state.mover, state.direction), CATCHING
    if state.mover == state.owner:
        use_power(state)


@inlined
def play_card(state: State, card: int) -> None:
    remember_play(state, card)
    state.hands[state.owner] ^= only(card)
    state.skip_pending = False
    lay_on_pile(state, card)
    reverse_on_nine(state)
    hand = state.hands[state.owner]
    if count(hand) == 1 and players_call(state):
        state.phase = CALLING
    elif count(hand) == 1 and state.mau_calls:
        call_for_player(state)
    elif out_without_call(state) and players_call(state):
        ask_next_to_catch(state)
    else:
        use_power(state)


@inlined
def call(state: State, words: int) -> None:
    state.calls[state.owner] = words
    use_power(state)


@inlined
def call_for_player(state: State) -> None:
    push_event(state, right_call(state))
    call(state, right_call(state))


@inlined
def catch(state: State) -> None:
    take_cards(state, PENALTY)
    use_power(state)


@inlined
def wish(state: State, wished: int) -> None:
    state.suit = state.last_wish[state.owner] = wished
    end_turn(state)


@inlined
def pass_on(state: State) -> None:
    if state.phase == CALLING or state.phase == CATCHING:
        ask_next_to_catch(state)
    else:
        remember_decline(state)
        state.skip_pending = False
        end_turn(state)


# Rounds and matches


@inlined
def shuffle_deck(state: State) -> None:
    """All cards become the stock, in an order that depends on the seed and the round alone."""
    size = 0
    for card in range(NUM_CARDS):
        state.stock[size] = card
        size += has(state.deck, card)
    state.stock_size = size
    state.stream = derive(state.seed, DECK, state.rounds)
    shuffle_stock(state)


@inlined
def deal(state: State) -> None:
    """Start a round from the whole deck, which lies in the stock."""
    state.stream = derive(state.seed, RESHUFFLES, state.rounds)
    forget_round(state)
    clear_events(state)
    for seat in range(MAX_PLAYERS):
        state.hands[seat], state.calls[seat] = 0, NONE
    seat = state.dealer
    for _ in range(state.hand_size * state.num_players):
        seat = neighbour(state, seat, 1)
        state.hands[seat] |= only(take_from_stock(state, seat))
    state.discard_size = state.discarded = state.debt = state.skip_pending = state.turn = 0
    state.run_outs = state.endgame = 0
    state.owner, state.direction = state.dealer, 1
    lay_on_pile(state, take_from_stock(state, NONE))
    if state.start_card_acts:
        reverse_on_nine(state)
        use_power(state)
    else:
        end_turn(state)


@inlined
def points_held(state: State, seat: int) -> int:
    return points(state.hands[seat], state.card_points)


@inlined
def fewest_points(state: State) -> int:
    """The winner of a blocked round: among equals, the first from the dealer's left."""
    best = seat = neighbour(state, state.dealer, 1)
    for _ in range(state.num_players - 1):
        seat = neighbour(state, seat, 1)
        if points_held(state, seat) < points_held(state, best):
            best = seat
    return best


@inlined
def score_round(state: State, winner: int, factor: int) -> None:
    """With `NONE` for a winner, nobody scores."""
    for seat in range(state.num_players):
        state.round_losses[seat], state.round_hands[seat] = 0, state.hands[seat]
        if winner != NONE and seat != winner:
            state.round_losses[seat] = factor * points_held(state, seat)
            state.scores[winner] += state.round_losses[seat]
    state.round_winner, state.round_card, state.round_endgame = winner, state.top, state.endgame
    state.rounds += 1


@inlined
def end_round(state: State) -> None:
    state.round_blocked = state.turn > state.max_round_turns
    winner, factor = NONE, 1
    if not state.round_blocked:
        winner, factor = state.owner, 2 if state.jack_finish_doubles and on_wild(state) else 1
    elif state.redeals < state.max_redeals:
        state.redeals += 1
    else:
        winner = fewest_points(state)
    score_round(state, winner, factor)
    if winner != NONE and state.scores[winner] >= state.target_score:
        state.phase, state.turn = OVER, min(state.turn, state.max_round_turns)
    else:
        state.dealer = neighbour(state, state.dealer, 1)
        shuffle_deck(state)
        deal(state)


@inlined
def prepare_match(state: State, seed: np.uint64) -> None:
    """Choose the first dealer and deck. `begin_match` deals, so a caller may replace either."""
    state.seed, state.rounds, state.redeals = seed, 0, 0
    for seat in range(MAX_PLAYERS):
        state.scores[seat] = 0
    state.dealer = below(derive(seed, FIRST_DEALER, 0), state.num_players)
    shuffle_deck(state)


@inlined
def begin_match(state: State) -> None:
    deal(state)
    state.legal = legal_actions(state)


@inlined
def apply(state: State, action: int) -> bool:
    """Carry out a legal action, and tell whether it ended a round."""
    begin_events(state, action)
    if action < NUM_CARDS:
        play_card(state, action)
    elif action == DRAW:
        draw(state)
    elif action == PASS:
        pass_on(state)
    elif action == CATCH:
        catch(state)
    elif action >= MAU:
        call(state, action)
    else:
        wish(state, action - WISH_C)
    round_ended = state.phase == OVER or state.turn > state.max_round_turns
    if round_ended:
        end_round(state)
    state.legal = legal_actions(state)
    return round_ended


@inlined
def pay(state: State, by_points: bool, rewards: Floats) -> None:
    """Fill in the rewards, which start at zero, for a round that has just ended."""
    if state.round_winner == NONE:
        return
    total = 0
    for seat in range(state.num_players):
        total += state.round_losses[seat]
        if by_points:
            rewards[seat] = -state.round_losses[seat] / POINTS_SCALE
        elif state.phase == OVER:
            rewards[seat] = -1 / (state.num_players - 1)
    rewards[state.round_winner] = total / POINTS_SCALE if by_points else state.phase == OVER
