"""What a seat recalls. The reference tests compare its last events at every step."""

import hashlib
from collections import defaultdict

import numpy as np
import pytest

from maumau_env import DRAW, MAX_HISTORY, NUM_EVENTS, WISH_C, Game, Rules, event_name, relabel_suits
from refereed import Refereed, assert_same_events, deal, each_clone, finish, play_out, some_rules


def recalled(game, seat):
    return [event_name(event) for event in game.recall(seat, 50) if event]


def test_a_round_as_two_seats_see_it():
    game = deal("JD 7C", "KH 9S", "QS 8D", top="KC", stock="AS 10C", auto_calls=True)
    game.play("7C DRAW")
    assert recalled(game, 1) == [
        "seat +0 gets KH",
        "seat +0 gets 9S",
        "seat +1 turns up KC",
        "seat +2 plays 7C",
        "seat +2 plays MAU_MAU",
        "seat +0 plays DRAW",
        "seat +0 gets AS",
        "seat +0 gets 10C",
    ]
    assert recalled(game, 0)[:3] == ["seat +0 gets 7C", "seat +0 gets JD", "seat +2 turns up KC"]
    assert recalled(game, 0)[-3:] == ["seat +1 plays DRAW", *["seat +1 gets a card"] * 2]


def test_the_ids_never_change():
    names = [event_name(event) for event in range(NUM_EVENTS)]
    assert (NUM_EVENTS, len(set(names)), names[0]) == (329, 329, "padding")
    assert hashlib.sha256("\n".join(names).encode()).hexdigest()[:16] == "13931132f8948b52"


def test_any_length_at_any_time_gives_the_last_events():
    for seed, rules in enumerate(some_rules(10)):
        game, coin = Refereed(rules, seed), np.random.default_rng(seed)
        for _ in play_out(game, seed):
            if coin.random() < 0.1:
                seat, length = coin.integers(rules.num_players), coin.integers(60)
                events, whole = game.recall(seat, length), game.recall(seat, 2000)
                assert (events.dtype, events.tolist()) == (
                    np.int16,
                    whole[2000 - length :].tolist(),
                )
                assert_same_events(whole, game.model.recalls[seat])


@each_clone
def test_a_copy_recalls_the_past_and_a_future_of_its_own(clone):
    game = Game(seed=0)
    game.step(DRAW)
    before, twin = recalled(game, 0), clone(game)
    twin.step(twin.legal_actions()[0])
    assert recalled(twin, 0)[:-1] == before == recalled(game, 0)


def test_a_sampled_game_recalls_only_what_happens_in_it():
    game = Game.from_observation(None, Game(seed=0, dealer=1).observe(0), seed=0)
    assert recalled(game, 1) == []
    game.step(DRAW)
    assert recalled(game, 1) == ["seat +1 plays DRAW", "seat +1 gets a card"]


@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("tiny"),
        Rules.preset("tiny", mau_calls=True, start_card_acts=True, play_after_debt=True),
        Rules.preset("tiny", mau_calls=True, auto_calls=True, play_drawn=False),
        Rules.preset("small", num_players=3, counter_skip=True, again_rank="K"),
    ],
)
def test_two_rounds_that_a_seat_can_tell_apart_never_share_a_history(rules):
    pasts, visits = defaultdict(set), 0
    for seed in range(1500):
        game = Game(rules, seed)
        sights = [() for _ in range(rules.num_players)]
        for _ in play_out(game, seed):
            for seat, past in enumerate(sights):
                now = game.observe(seat).tobytes(), game.action_mask(seat).tobytes()
                sights[seat] = (*past, hash((*now, *game.history[-1:])))
                pasts[game.recall(seat, 80).tobytes()].add(sights[seat])
                visits += 1
    assert max(map(len, pasts.values())) == 1
    assert visits > 1.3 * len(pasts), "Histories must repeat for this to show anything."


def test_relabelled_suits_give_the_history_of_the_relabelled_round():
    def moved(action, suits):
        if action < WISH_C:
            return 8 * suits[action // 8] + action % 8
        return WISH_C + suits[action - WISH_C] if action < DRAW else action

    coin, rules = (
        np.random.default_rng(0),
        Rules(3, 1, hand_size=3, max_round_turns=10, max_redeals=0),
    )
    orders, histories, expected = [], [], []
    for seed in range(100):
        suits, deck = coin.permutation(4), coin.permutation(32)
        game = finish(Game(rules, seed, deck=deck), seed)
        twin = Game(rules, seed, deck=[moved(card, suits) for card in deck])
        for action in game.history:
            twin.step(moved(action, suits))
        orders.append(suits)
        histories.append(game.recall(0, 64))
        expected.append(twin.recall(0, 64))
    assert np.array_equal(relabel_suits(histories, orders), expected)
    alone = relabel_suits(histories[0].astype(np.int64), orders[0])
    assert (alone.dtype, alone.tolist()) == (np.int16, expected[0].tolist())


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: Game().recall(2, 8), "seat"),
        (lambda: Game().recall(0, -1), "length"),
        (lambda: Game().recall(0, MAX_HISTORY + 1), "length"),
        (lambda: event_name(NUM_EVENTS), "event"),
        (lambda: relabel_suits([[1, NUM_EVENTS]], range(4)), "histories"),
        (lambda: relabel_suits([[1.0]], range(4)), "histories"),
        (lambda: relabel_suits([[1]], [0, 0, 1, 2]), "suits"),
        (lambda: relabel_suits([[1]], [range(4)] * 2), "suits"),
    ],
)
def test_a_bad_argument_is_named(call, named):
    with pytest.raises((ValueError, TypeError, IndexError), match=named):
        call()
