"""Chance from the caller gives the same game as chance from a seed."""

import numpy as np
import pytest

from maumau_env import DRAW, Positions, Rules
from mirrored import mirrored
from refereed import some_rules


def after(positions, *choices):
    for choice in choices:
        positions = positions.after([0], [choice])
    return positions


def test_positions_follow_a_seeded_match_at_any_table():
    later_rounds = ends = 0
    for seed, rules in enumerate(some_rules(25)):
        positions = Positions(rules, history=12)
        for game, choices in mirrored(rules, seed):
            for choice in choices[:-1]:
                positions = after(positions, choice)
                assert positions.current_players == [Positions.CHANCE]
            positions = after(positions, choices[-1])
            mover = game.current_player
            assert positions.current_players == [Positions.TERMINAL if game.is_over else mover]
            assert positions.winners == [game.winner if game.is_over else -1]
            assert (positions.choice_masks == game.action_mask(mover)).all()
            for seat in range(rules.num_players):
                assert (positions.observe(seat) == game.observe(seat)).all()
                assert (positions.recall(seat) == game.recall(seat, 12)).all()
        later_rounds, ends = later_rounds + (game.rounds_played > 1), ends + game.is_over
    assert later_rounds > 3 and ends > 3


def test_chance_offers_the_stock_and_then_the_discards_under_the_top_card():
    def offered(positions):
        return np.flatnonzero(positions.choice_masks[0]).tolist()

    start = Positions("tiny")
    assert offered(start) == list(start.rules.cards) == [0, 4, 6, 8, 12, 14]
    assert not start.observe(0).any()
    owing = after(start, 0, 4, 8, 12, 6, 0, DRAW)  # 7C on KC; the other seat takes two cards.
    assert offered(owing) == [14]
    assert offered(after(owing, 14)) == [6]


@pytest.mark.slow
def test_keys_are_equal_exactly_where_a_seat_sees_the_same():
    def classes(values):
        return np.unique(values, axis=0, return_inverse=True)[1].ravel()

    positions, compared = Positions(Rules.preset("tiny", mau_calls=True), history=30), 0
    for _ in range(10):
        positions = positions.after(*np.nonzero(positions.choice_masks))
        moving = positions.select(np.flatnonzero(positions.current_players >= 0)[:600])
        for seat in range(2 if len(moving) else 0):
            obs = moving.observe(seat)
            for keys, sights in (
                (moving.keys(seat), obs),
                (moving.keys(seat, recall=True), np.hstack([obs, moving.recall(seat)])),
            ):
                pairs = set(zip(classes(keys), classes(sights), strict=True))
                assert len(pairs) == len(set(keys)) == classes(sights).max() + 1
                compared += len(pairs)
    assert compared > 1000


def test_bad_arguments_are_refused():
    start = Positions("tiny")
    for choice in (1, -1, DRAW, 64):
        with pytest.raises(ValueError, match=f"{choice} is not among the choices of position 0"):
            start.after([0], [choice])
    with pytest.raises(IndexError, match="rows"):
        start.after([1], [0])
    with pytest.raises(ValueError, match="choices"):
        start.after([0, 0], [0])
    with pytest.raises(IndexError, match="seat"):
        start.keys(2)
    assert len(start.select([]).after([], []).keys(0)) == 0
