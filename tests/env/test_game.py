"""`Game`, `Rules` and the names of cards: copies, and what bad input gets."""

import pickle
import re
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from maumau_env import (
    CATCH,
    DRAW,
    MAU,
    MAU_MAU,
    NUM_ACTIONS,
    PASS,
    WISH_C,
    Game,
    IllegalAction,
    Rules,
    action_name,
    parse_action,
    points_of,
    rank_of,
    suit_of,
)
from refereed import HOUSE_RULES, deal, each_clone, finish, pickled, play_out, some_rules, table


def test_ids_names_and_points():
    assert [action_name(card) for card in (0, 8, 19, 28, 31)] == ["7C", "7D", "10H", "JS", "AS"]
    assert (WISH_C, DRAW, PASS, MAU, MAU_MAU, CATCH, NUM_ACTIONS) == (32, 36, 37, 38, 39, 40, 41)
    assert (suit_of(19), rank_of(19)) == (2, 3)
    assert [points_of(card) for card in range(32)] == [7, 8, 9, 10, 20, 10, 10, 10] * 4
    assert [parse_action(action_name(action).lower()) for action in range(41)] == list(range(41))
    assert parse_action(" Mau mau\n") == parse_action("mau-mau") == MAU_MAU


@pytest.mark.parametrize(
    ("function", "bad"),
    [
        (action_name, 41),
        (action_name, -1),
        (action_name, 1.0),
        (suit_of, 32),
        (rank_of, -1),
        (points_of, "7C"),
        (parse_action, "6C"),
        (parse_action, 7),
    ],
)
def test_a_bad_card_or_name_is_quoted(function, bad):
    with pytest.raises((ValueError, TypeError), match=re.escape(repr(bad))):
        function(bad)


def test_rules_are_frozen_and_hashable():
    assert {Rules(np.int8(3), auto_calls=np.True_)} == {Rules(3, auto_calls=True)}
    with pytest.raises(FrozenInstanceError):
        Rules().num_players = 3


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("num_players", [1, 5, 2.0, "2", None]),
        ("target_score", [0, 10_001, True]),
        ("hand_size", [1, 8]),
        ("max_round_turns", [0, 10_001]),
        ("jack_on_jack", [1, "False", None]),
    ],
)
def test_a_bad_rule_names_its_field(field, values):
    for value in values:
        with pytest.raises((ValueError, TypeError), match=field):
            Rules(**{field: value})


@pytest.mark.parametrize(
    ("argument", "values"),
    [
        ("rules", [2, {}]),
        ("seed", [-1, 2**64, 1.0, "7", True]),
        ("dealer", [-1, 2, 0.0]),
        ("deck", [[], range(31), range(33), [0] * 32, range(1, 33), 5, "7C", range(10**12)]),
    ],
)
def test_a_bad_argument_is_named(argument, values):
    for value in values:
        with pytest.raises((ValueError, TypeError), match=argument):
            Game(**{argument: value})


def test_any_integer_type_will_do():
    game = Game(seed=np.uint64(2**63), dealer=np.int8(1), deck=np.arange(32, dtype=np.uint8))
    game.step(np.uint8(DRAW))
    game.step(np.array(PASS))
    assert (game.seed, game.history) == (2**63, [DRAW, PASS])
    assert {type(action) for action in game.history} == {int}


@pytest.mark.parametrize("seat", [-1, 2, 2**70, 0.0, None])
def test_a_bad_seat_is_refused(seat):
    game = Game(seed=0)
    for method in (game.observe, game.action_mask, game.state):
        with pytest.raises((IndexError, TypeError), match="seat"):
            method(seat)


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ("9H", "9H does not fit on KS. Player 0 can play JD, 7S or DRAW."),
        ("AS", "AS is not in player 0's hand"),
        ("PASS", "PASS is not allowed while there is a card to play or to draw"),
        ("MAU", "MAU has no place in a turn"),
        ("DRAW 7S", "7S is not the card just drawn. Player 0 can play only PASS."),
        ("7S QS", "QS is no answer to a debt of 2 cards"),
        ("JD WISH_H QS", "QS does not fit on JD with hearts in force"),
        ("JD WISH_S QS 7S MAU_MAU", "MAU_MAU needs a Jack"),
    ],
)
def test_an_illegal_action_says_why_and_lists_the_legal_ones(moves, message):
    with pytest.raises(IllegalAction, match=re.escape(message)):
        deal("9H JD 7S", "QS QC QD", top="KS").play(moves)


@pytest.mark.parametrize(
    ("options", "moves", "reason"),
    [
        ({}, "AC", "AC is not in the hand"),
        ({"num_suits": 2}, "AS", "AS is not in this deck"),
        ({"num_suits": 2}, "JD WISH_H", "WISH_H asks for hearts, which this deck lacks"),
        ({"seven_draws": 1}, "7C QC", "QC is no answer to a debt of 1 card"),
        ({"counter_skip": True}, "8C QC", "QC is no answer to a skip"),
        ({"counter_skip": True}, "8C DRAW", "DRAW is no answer to a skip"),
        ({"free_draw": False}, "DRAW", "DRAW is not allowed at this table while a card fits"),
        ({"mau_calls": False}, "MAU", "MAU has no place at a table without calls"),
        ({"wild_rank": None}, "JD", "JD does not fit on KC"),
        ({"wild_rank": "A"}, "8C 7C MAU_MAU", "MAU_MAU needs an Ace as the last card"),
    ],
)
def test_the_reason_follows_the_rules_in_force(options, moves, reason):
    with pytest.raises(IllegalAction) as caught:
        deal("7C 8C JD", "QC QD KD", top="KC", **options).play(moves)
    assert (caught.value.reason, caught.value.row) == (reason, None)
    assert pickled(caught.value).reason == reason


@pytest.mark.parametrize(
    ("rules", "deck", "fault"),
    [
        (None, range(31), "32 cards once, but it lacks AS."),
        (None, [0, *range(31)], "it lacks AS and has 7C too many."),
        ("tiny", [0, 4, 6, 8, 12, 14, 31], "6 cards once, but it has AS too many."),
    ],
)
def test_a_wrong_deck_names_the_cards(rules, deck, fault):
    with pytest.raises(ValueError, match=re.escape(fault)):
        Game(rules, deck=deck)


@pytest.mark.parametrize("rules", [*HOUSE_RULES, *some_rules(10)])
def test_every_illegal_action_is_refused_and_changes_nothing(rules):
    def try_them_all():
        before = pickle.dumps(game)
        for action in {*range(-1, 43), 64 + DRAW, 2**64 + DRAW} - set(game.legal_actions()):
            with pytest.raises(IllegalAction):
                game.step(action)
        assert pickle.dumps(game) == before

    game = Game(rules, seed=3)
    for step, _ in enumerate(play_out(game, 3)):
        if step < 60:
            try_them_all()
    try_them_all()


@pytest.mark.parametrize("action", [36.0, "DRAW", None, True, [36]])
def test_an_action_must_be_an_integer(action):
    with pytest.raises(TypeError, match="action"):
        Game(seed=0).step(action)


@each_clone
def test_a_copy_in_mid_game_is_independent_and_goes_on_identically(clone):
    game = Game(Rules(num_players=3), seed=1)
    for _ in zip(range(40), play_out(game, 1), strict=False):
        pass
    twin, before = clone(game), (table(game), game.history)
    finish(twin, seed=2)
    assert (table(game), game.history) == before
    finish(game, seed=2)
    assert (table(game), game.history) == (table(twin), twin.history)
    assert (game.last_round, game.rounds_played) == (twin.last_round, twin.rounds_played)


def test_what_a_game_returns_is_the_callers_own():
    game = Game(seed=0)
    game.step(DRAW)
    before = pickle.dumps(game)
    for returned in (game.hands[0], game.stock, game.discard, game.scores, game.history):
        returned.clear()
    for method in (game.observe, game.action_mask, game.state):
        assert not np.shares_memory(method(0), method(0))
    assert pickle.dumps(game) == before
