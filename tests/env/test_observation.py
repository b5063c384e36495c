"""What the fields mean. The reference tests check all that `view` reads from them."""

from dataclasses import replace

import numpy as np
import pytest

from maumau_env import (
    MAU,
    MAU_MAU,
    NUM_ACTIONS,
    OBSERVATION_FIELDS,
    OBSERVATION_SIZE,
    OBSERVATION_VERSION,
    SPARE_INDICES,
    STATE_FIELDS,
    STATE_SIZE,
    Batch,
    Game,
    Rules,
    view,
)
from refereed import deal, each_house, hasty, ids, play_out

PHASES = ["turn", "drawn", "call", "catch", "wish"]


def field(game, name, seat=0):
    return game.observe(seat)[OBSERVATION_FIELDS[name]]


def positions(rules, seed=0, **how):
    """The game before each step of a match, and after the last."""
    game = Game(rules, seed)
    for _ in play_out(game, seed, **how):
        yield game
    yield game


def flags(size, *members):
    return [float(index in members) for index in range(size)]


def per_seat(values):
    return [*values, 0, 0][:4]


@pytest.mark.parametrize(
    ("fields", "size"), [(OBSERVATION_FIELDS, OBSERVATION_SIZE), (STATE_FIELDS, STATE_SIZE)]
)
def test_the_fields_cover_the_vector(fields, size):
    assert [index for part in fields.values() for index in range(size)[part]] == list(range(size))


def test_the_version_and_the_spare_field():
    name, spare = list(OBSERVATION_FIELDS.items())[-1]
    assert (OBSERVATION_VERSION, name) == (0, "spare")
    assert spare.stop - spare.start >= 8


def table_fields(position):
    """The fields that show the table, worked out from a view."""
    drawn, target = position.drawn_card, position.rules.target_score
    return {
        "hand": flags(32, *position.hand),
        "top_card": flags(32, position.top_card),
        "discard": flags(32, *position.discard),
        "suit": flags(4, position.suit),
        "drawn_suit": flags(4, None if drawn is None else drawn // 8),
        "drawn_rank": flags(8, None if drawn is None else drawn % 8),
        "seats": flags(4, *range(position.rules.num_players)),
        "mover": flags(4, position.mover),
        "turn_owner": flags(4, position.turn_owner),
        "dealer": flags(4, position.dealer),
        "mau": per_seat(call == MAU for call in position.calls),
        "mau_mau": per_seat(call == MAU_MAU for call in position.calls),
        "hand_sizes": per_seat(size / 32 for size in position.hand_sizes),
        "short_hands": [size == n for size in per_seat(position.hand_sizes) for n in (1, 2, 3)],
        "scores": per_seat(min(score / target, 1) for score in position.scores),
        "overshoot": [max(max(position.scores) - target, 0) / 1024],
        "phase": [position.phase == phase for phase in PHASES],
        "reversed": [position.direction == -1],
        "owing": [position.debt > 0],
        "debt": [position.debt / 64],
        "stock_size": [position.stock_size / 32],
        "turn": [position.turn / position.rules.max_round_turns],
        "spare": [
            0,
            position.run_outs / position.rules.free_stocks,
            position.endgame,
            position.redeals / position.rules.max_redeals,
            *[0] * 5,
        ],
    }


@each_house
def test_the_fields_that_show_the_table(rules):
    for step, game in enumerate(positions(rules)):
        seat = step % rules.num_players
        observation, mask = game.observe(seat), game.action_mask(seat)
        assert (observation.dtype, observation.shape) == (np.float32, (OBSERVATION_SIZE,))
        assert (mask.dtype, mask.shape) == (np.int8, (NUM_ACTIONS,))
        assert 0 <= observation.min() <= observation.max() <= 1
        expected = observation.copy()
        for name, values in table_fields(view(rules, observation, mask)).items():
            expected[OBSERVATION_FIELDS[name]] = values
        assert np.abs(observation - expected).max() < 1e-6


@each_house
def test_every_value_lies_from_zero_to_one(rules):
    batch = Batch(rules, num_games=500, seed=0)
    for _ in range(600):
        batch.step(batch.random_actions())
        assert 0 <= batch.observations.min() <= batch.observations.max() <= 1


@each_house
def test_a_position_looks_the_same_from_any_chair(rules):
    game, turned = Game(rules, 1, dealer=0), Game(rules, 1, dealer=1)
    for step, action in enumerate(play_out(game, 1)):
        seat = step % rules.num_players
        assert np.array_equal(game.state(seat), turned.state((seat + 1) % rules.num_players))
        turned.step(action)


@each_house
def test_the_state_adds_the_hidden_cards_to_the_observation(rules):
    for step, game in enumerate(positions(rules)):
        seat, hands = step % rules.num_players, game.hands
        state = game.state(seat)
        assert np.array_equal(state[:OBSERVATION_SIZE], game.observe(seat))
        others = state[STATE_FIELDS["other_hands"]].reshape(3, 32)
        expected = [*hands[seat + 1 :], *hands[:seat], [], []][:3]
        assert [np.flatnonzero(hand).tolist() for hand in others] == expected
        stock = np.zeros(32)
        stock[game.stock] = 1 - np.arange(len(game.stock)) / 32
        assert np.array_equal(state[STATE_FIELDS["stock"]], stock)
        mover = game.current_player
        drawn = view(rules, game.observe(mover), game.action_mask(mover)).drawn_card
        assert state[STATE_FIELDS["drawn_card"]].tolist() == flags(32, drawn)


def test_a_view_is_frozen_and_plain():
    game = Game(seed=0)
    position = view(None, game.observe(0).tolist(), game.action_mask(0).astype(bool))
    assert {
        type(value)
        for value in (*position.hand, *position.scores, position.top_card, position.debt)
    } == {int}
    with pytest.raises(AttributeError):
        position.debt = 2


def test_view_refuses_what_is_no_observation_of_these_rules():
    observation, mask = Game(seed=0).observe(0), Game(seed=0).action_mask(0)
    for arguments, cause in [
        ((None, observation[1:], mask), "observation must have shape"),
        ((None, observation, mask[1:]), "action_mask must have shape"),
        ((None, 0 * observation, mask), "no observation"),
        ((Rules(num_players=3), observation, mask), "2 players"),
    ]:
        with pytest.raises(ValueError, match=cause):
            view(*arguments)


# The fields that remember, one test each. Seat 1 looks, so seat 0 is its second seat.


def remembered(game, name):
    return field(game, name, seat=1).reshape(4, -1).tolist()[1]


def test_held():
    game = deal(
        "7D 8D 9D 10D QD KD AD",
        "7H 8H 9H 10H QH KH AH",
        "8C 10C JC QC KC AC JD",
        "7C 7S 8S 9S 10S JS JH",
        top="9C",
    )
    assert not field(game.play("DRAW PASS DRAW PASS DRAW PASS 9S"), "held").any()
    assert np.flatnonzero(1 - field(game.play("DRAW"), "held")).tolist() == ids("9C 9S")
    game.play("PASS 9H")
    assert sorted(set(range(32)) - set(game.sees(0).held)) == ids("9C 9H 9S")


def test_declined_suits():
    game = deal("7D 8D 9D", "KH QH AH", top="KC", stock="7S 8S").play("DRAW PASS")
    assert remembered(game, "declined_suits") == [1, 0, 0, 0]
    assert remembered(game.play("KH DRAW PASS"), "declined_suits") == pytest.approx([0.8, 0, 1, 0])


def test_last_wish():
    game = deal("JD 8D 9D", "KH QH AH", top="KC").play("JD WISH_H KH")
    assert remembered(game, "last_wish") == flags(4, 2)


def test_last_suit():
    assert remembered(deal("KD 8D 9D", "KH QH AH", top="KC").play("KD KH"), "last_suit")[1] == 1


@each_house
def test_a_new_round_remembers_nothing(rules):
    rounds = 0
    for game in positions(replace(rules, target_score=400), tempers=[hasty]):
        if game.rounds_played > rounds and not game.is_over:
            rounds, left = game.rounds_played, game.dealer + 1
            laps = zip(*game.hands[left:], *game.hands[:left], strict=True)
            deck = [card for lap in laps for card in lap] + game.discard + game.stock
            difference = game.observe(0) - Game(game.rules, 0, game.dealer, deck).observe(0)
            difference[OBSERVATION_FIELDS["scores"]] = difference[SPARE_INDICES["redeals"]] = 0
            assert not difference.any()
    assert rounds
