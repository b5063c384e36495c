"""Each rule of docs/rules.md, played out. The reference model checks every step as well."""

import pytest

from maumau_env import DRAW, MAU, MAU_MAU, IllegalAction, RoundResult, describe
from maumau_env.rules import TIMED
from refereed import deal, ids, names

WISHES = "WISH_C WISH_D WISH_H WISH_S"
HEARTS = 2


def crowded(**options):
    """Four hands of seven leave three cards in the stock: QS, KS and AS."""
    return deal(
        "7D 8D 9D 10D QD KD AD",
        "7H 8H 9H 10H QH KH AH",
        "8C 10C JC QC KC AC JD",
        "7C 7S 8S 9S 10S JS JH",
        top="9C",
        **options,
    )


EMPTY_THE_STOCK = "DRAW PASS DRAW PASS DRAW PASS"


# The deal


def test_cards_are_dealt_one_at_a_time_from_the_dealers_left():
    game = deal("7C 10C", "8C JC", "9C QC", top="KC")
    assert list(game.given_deck) == list(range(32))
    assert [names(hand) for hand in game.hands] == ["7C 10C", "8C JC", "9C QC"]
    assert (game.dealer, game.current_player, game.stock) == (2, 0, list(range(7, 32)))


@pytest.mark.parametrize("top", ["7C", "8C", "9C", "JC"])
def test_the_turned_up_card_has_no_power(top):
    game = deal("KC KD", "QH QS", "AH AS", top=top)
    assert game.choices == (0, "KC DRAW")
    assert game.play("DRAW PASS").current_player == 1


def test_only_the_scores_and_the_dealer_carry_over():
    game = deal("9C JC", "QH QS", "10C KS", top="KC", seed=1)
    game.play("9C MAU_MAU 10C MAU DRAW PASS JC")
    position = game.sees(0)
    assert (game.rounds_played, game.dealer, game.current_player) == (1, 0, 1)
    assert (position.direction, position.debt, position.calls, position.turn) == (
        1,
        0,
        (None,) * 3,
        1,
    )


def test_a_wish_does_not_survive_into_the_next_round():
    for seed in range(8):
        game = deal("JC QH", "KD KS", top="KC", seed=seed).play("JC MAU WISH_H DRAW PASS QH")
        assert game.sees(0).suit == game.discard[-1] // 8


# A turn


def test_a_card_fits_by_suit_by_rank_or_as_a_jack_and_drawing_is_always_allowed():
    game = deal("10C KD JH QS", "7D 8D 9D AD", top="KC")
    assert game.choices == (0, "10C KD JH DRAW")


def test_after_drawing_only_the_drawn_card_may_be_played():
    game = deal("10C QC", "7D 8D", top="KC", stock="AC").play("DRAW")
    assert game.choices == (0, "AC PASS")


def test_the_step_after_a_draw_happens_even_if_the_card_does_not_fit():
    game = deal("10C QC", "7D 8D", top="KC", stock="AH").play("DRAW")
    assert game.choices == (0, "PASS")


def test_sevens_add_up_and_one_draw_takes_the_debt_and_ends_the_turn():
    game = deal("7C QH KH", "7D QS KS", "JC 10D AD", top="KC").play("7C")
    assert game.choices == (1, "7D DRAW")
    assert game.play("7D").choices == (2, "DRAW")  # A Jack is no defence.
    assert len(game.play("DRAW").hands[2]) == 3 + 4
    assert (game.current_player, game.sees(0).debt) == (0, 0)


def test_an_eight_skips_the_next_player():
    assert deal("8C QH KH", "7D QS KS", "JC 10D AD", top="KC").play("8C").current_player == 2
    assert deal("8C QH KH", "7D QS KS", top="KC").play("8C").current_player == 0


def test_a_nine_reverses_the_direction_except_between_two_players():
    game = deal("9C QH KH", "7D QS KS", "JC 10D AD", top="KC").play("9C")
    assert (game.current_player, game.play("DRAW PASS").current_player) == (2, 1)
    game = deal("9C QH KH", "7D QS KS", top="KC").play("9C")
    assert (game.current_player, game.sees(0).direction) == (1, 1)


def test_a_wish_holds_until_the_next_card():
    game = deal("JC QH KD", "10C 10H JS", top="KC", stock="7S 8S").play("JC")
    assert game.choices == (0, WISHES)
    assert game.play("WISH_H").choices == (1, "10H JS DRAW")
    assert game.play("DRAW PASS").choices == (0, "QH DRAW")
    assert game.play("DRAW PASS 10H").sees(0).suit == HEARTS


# An empty stock


def test_the_discards_are_reshuffled_when_a_card_is_needed_and_not_earlier():
    game = crowded().play("9D DRAW PASS DRAW PASS DRAW PASS 10D")
    assert (game.stock, names(game.discard)) == ([], "9C 9D 10D")
    game.play("DRAW")
    assert names(game.discard) == "10D"
    assert sorted([game.sees(3).drawn_card, *game.stock]) == ids("9C 9D")


def test_a_debt_that_the_cards_cannot_cover_is_forgiven():
    game = crowded().play(f"{EMPTY_THE_STOCK} 7C")
    assert (game.sees(0).debt, len(game.hands[0])) == (2, 8)
    game.play("DRAW")
    assert (game.sees(0).debt, len(game.hands[0]), game.current_player) == (0, 9, 1)


def test_a_turn_that_goes_on_after_a_debt_cannot_draw_from_nothing():
    game = deal(
        "7D 8D 9D 10D QD KD AD",
        "7H 8H 9H 10H QH KH AH",
        "8C 10C JC QC KC AC JD",
        "9C 7S 8S 9S 10S JS JH",
        top="7C",
        start_card_acts=True,
        play_after_debt=True,
    )
    game.play("DRAW DRAW PASS 7H DRAW")  # Seat 2 owes two, and finds only 7C.
    assert (len(game.hands[2]), game.stock, names(game.discard)) == (8, [], "7H")
    assert game.choices == (2, "7C JC JD")  # The turn goes on, with no card left to draw.


def test_with_no_card_to_take_a_fitting_card_must_be_played():
    game = crowded().play(EMPTY_THE_STOCK)
    assert game.choices == (3, "7C JH 9S JS")


def test_with_no_card_to_take_and_none_that_fits_the_player_passes():
    game = deal(
        "7C 8C 10C JC QC KC AC",
        "JD JH JS 9D 9H 9S 7D",
        "8D 10D QD KD AD 7H 8H",
        "10H QH KH AH 7S 8S 10S",
        top="9C",
    )
    assert game.play(EMPTY_THE_STOCK).choices == (3, "PASS")


def test_after_drawing_the_last_card_passing_is_still_allowed():
    game = crowded(stock="QS KS AS").play(f"{EMPTY_THE_STOCK} 9S DRAW")
    assert game.choices == (2, "9C PASS")


def test_penalty_cards_can_lift_a_debt_above_eight():
    game = deal(
        "10C QC KC AC AD 7C 8S",
        "7H 8H 9H 10H QH KH AH",
        "7S 9S 10S QS KS AS 8D",
        top="9C",
        stock="8C JC 9D 10D JD QD KD JH JS 7D",
        seed=3,
    )
    for card in ["10C", "QC", "KC", "AC"]:
        game.play(f"{card} DRAW PASS DRAW PASS")
    game.play("AD DRAW PASS DRAW 7D")
    game.play("7C PASS CATCH")  # The penalty comes from the reshuffled pile, and brings 7D back.
    game.play("7H 7S 7D")
    assert game.sees(1).debt == 10
    assert game.observe(1).max() <= 1


# Calls and catches


def test_mau_mau_may_be_called_only_with_a_jack():
    assert deal("10C QH", "7D 8D", top="KC").play("10C").choices == (0, "PASS MAU")
    assert deal("10C JH", "7D 8D", top="KC").play("10C").choices == (0, "PASS MAU MAU_MAU")


def test_a_call_stands_until_its_player_takes_a_card():
    game = deal("10C QH", "7D 8D", top="KC").play("10C MAU DRAW PASS")
    assert game.sees(1).calls == (None, MAU)
    assert game.play("DRAW").sees(1).calls == (None, None)


def test_a_silent_player_is_caught_by_the_first_who_speaks():
    game = deal("10C QH", "7D 8D", "7H 8H", "7S 8S", top="KC").play("10C PASS")
    assert game.choices == (1, "PASS CATCH")
    assert game.play("PASS").choices == (2, "PASS CATCH")
    game.play("CATCH")
    assert (len(game.hands[0]), game.current_player, game.sees(1).phase) == (3, 1, "turn")


def test_a_slip_that_nobody_catches_costs_nothing():
    game = deal("10C QC", "7D 8D", top="KC").play("10C PASS PASS DRAW PASS QC")
    assert game.last_round.winner == 0


def test_a_nine_reverses_before_the_others_are_asked():
    game = deal("9C QH", "7D 8D", "7H 8H", top="KC").play("9C PASS")
    assert (game.current_player, game.play("PASS").current_player) == (2, 1)


def test_a_seven_adds_its_debt_only_after_the_catch():
    game = deal("7C QH", "9D 8D", top="KC").play("7C PASS")
    assert game.sees(1).debt == 0
    assert game.play("CATCH").sees(1).debt == 2


def test_going_out_with_a_jack_after_a_mere_mau_is_caught_and_the_jack_wishes():
    game = deal("10C JH", "7D 8D", top="KC").play("10C MAU DRAW PASS JH")
    assert game.choices == (1, "PASS CATCH")
    game.play("CATCH")
    assert (len(game.hands[0]), names(game.discard[-1:]), game.choices) == (2, "JH", (0, WISHES))


def test_a_silent_player_can_be_asked_about_a_second_time_on_the_jack():
    game = deal("10C JH", "7D 8D", top="KC").play("10C PASS PASS DRAW PASS JH")
    assert game.choices == (1, "PASS CATCH")
    assert game.play("PASS").last_round.winner == 0


def test_a_caught_player_keeps_the_turn_that_an_eight_gives_back():
    game = deal("8C QC", "7D 8D", top="KC", stock="AH AS").play("8C PASS CATCH")
    assert game.choices == (0, "QC DRAW")


@pytest.mark.parametrize(("last", "call"), [("7C", "MAU"), ("JH", "MAU_MAU")])
def test_the_last_card_has_no_power(last, call):
    game = deal(f"8C {last}", "9D QD", top="KC").play(f"8C {call} {last}")
    assert game.last_round == RoundResult(0, 19, ((), tuple(ids("9D QD"))), *ids(last), False)


# The endgame

# A deck of eight: two hands of three, the top card, and a stock of one.
EIGHT_CARDS = {"num_suits": 2, "ranks": ("10", "Q", "K", "A"), "mau_calls": False}


def near_the_endgame(**options):
    return deal("10C QC AD", "10D QD KD", top="KC", stock="AC", **EIGHT_CARDS | options)


def test_the_endgame_begins_with_the_turn_after_the_last_run_out():
    game = near_the_endgame(free_stocks=1).play("DRAW")
    assert (game.sees(1).run_outs, game.sees(1).endgame) == (1, False)
    assert game.choices == (0, "AC PASS")
    assert game.play("PASS KD").sees(1).endgame
    assert game.choices == (0, "AD")
    with pytest.raises(IllegalAction, match="DRAW is not allowed in the endgame while a card fits"):
        game.step(DRAW)
    assert "Endgame: nobody may draw while a card fits" in describe(game.sees(0))


@pytest.mark.parametrize("free_stocks", [2, None])
def test_before_the_endgame_a_player_may_draw_while_a_card_fits(free_stocks):
    assert near_the_endgame(free_stocks=free_stocks).play("DRAW PASS KD").choices == (0, "AD DRAW")


# Blocked rounds and the score


def test_a_blocked_round_is_dealt_again_until_the_redeals_are_used_up():
    options = {"target_score": 1, "max_round_turns": 1, "max_redeals": 2, "play_drawn": False}
    game = deal("10C KH QH", "7C 8D 9D", top="KC", **options)
    for redeals, dealer in [(1, 0), (2, 1)]:
        result = game.play("DRAW").last_round
        assert (result.winner, result.points, result.blocked) == (None, 0, True)
        assert (game.sees(0).redeals, game.rounds_played, game.dealer) == (redeals, redeals, dealer)
        assert game.round_rewards("points").tolist() == game.scores == [0, 0]
    assert game.play("DRAW").is_over and game.last_round.winner == game.winner


def test_a_blocked_round_goes_to_the_fewest_points_and_its_debt_is_not_drawn():
    game = deal("10C KH QH", "7C 8D 9D", top="KC", max_round_turns=2, max_redeals=0).play("10C 7C")
    assert (game.last_round.blocked, game.last_round.winner, game.scores) == (True, 1, [0, 20])


def test_a_blocked_round_goes_to_the_first_of_equals_from_the_dealers_left():
    game = deal("JD JH", "QD QH", "KD KH", top="AC", stock="10H", max_round_turns=1, max_redeals=0)
    assert game.play("DRAW PASS").last_round.winner == 1


def test_a_blocked_round_is_never_doubled_and_its_last_turn_is_finished():
    game = deal(
        "JC 7H 8H", "QD KD AD", top="KC", max_round_turns=1, jack_finish_doubles=True, max_redeals=0
    )
    assert game.play("JC").choices == (0, WISHES)
    assert game.play("WISH_H").scores == [30, 0]


def test_going_out_in_the_last_turn_is_no_block():
    game = deal("8C QC", "7D 8D", top="KC", max_round_turns=2).play("8C MAU QC")
    assert not game.last_round.blocked


def test_being_skipped_is_no_turn_but_drawing_a_debt_is_one():
    game = deal("8C 7C QH KH", "9D 10D QD KD", top="KC")
    assert [game.play(move).sees(0).turn for move in ["8C", "7C", "DRAW"]] == [2, 3, 4]


def test_a_player_who_only_draws_is_stopped_after_two_hundred_turns_of_the_timed_game():
    game, turn = deal("7C 8C 9C 10C QC", "7D 8D 9D 10D QD", top="KC", **TIMED), 0
    while not game.rounds_played:
        turn = game.sees(0).turn
        game.step(game.legal_actions()[-1])
    assert (turn, game.last_round.blocked) == (200, True)


def test_the_winner_scores_all_other_hands_and_the_target_ends_the_match():
    hands = "8C QC", "7D JD", "9H AH"
    game = deal(*hands, top="KC", stock="10S", target_score=57).play("8C MAU DRAW PASS QC")
    assert (game.scores, game.winner) == ([56, 0, 0], None)
    assert game.round_rewards("points") * 150 == pytest.approx([56, -27, -29])
    assert game.round_rewards("win").tolist() == [0, 0, 0]

    game = deal(*hands, top="KC", stock="10S", target_score=56).play("8C MAU DRAW PASS QC")
    assert (game.winner, game.hands[0], game.legal_actions()) == (0, [], [])
    assert game.round_rewards("win").tolist() == [1, -0.5, -0.5]


# Options


def test_auto_calls():
    game = deal("10C JH", "QC QD", top="KC", auto_calls=True).play("10C QC")
    assert game.sees(0).calls == (MAU_MAU, MAU)
    assert game.play("JH").last_round.winner == 0


def test_stack_sevens_off():
    game = deal("7C QH KH", "7D QS KS", top="KC", stack_sevens=False).play("7C")
    assert game.choices == (1, "DRAW")


def test_play_after_debt():
    game = deal("7C QH KH", "10C QS KS", top="KC", stock="AC AH", play_after_debt=True)
    assert game.play("7C DRAW").choices == (1, "10C AC DRAW")
    assert game.sees(1).turn == 2


def test_jack_on_jack_off():
    game = deal("JC QH KH", "JH 10H KS", top="KC", jack_on_jack=False).play("JC WISH_H")
    assert game.choices == (1, "10H DRAW")
    with pytest.raises(IllegalAction, match="JH does not fit on JC"):
        game.play("JH")


def test_nine_reverses_off():
    game = deal("9C QH KH", "7D QS KS", "JC 10D AD", top="KC", nine_reverses=False)
    assert game.play("9C").current_player == 1


def test_jack_finish_doubles():
    game = deal("8C JH", "9D QD", top="KC", jack_finish_doubles=True).play("8C MAU_MAU JH")
    assert game.scores == [38, 0]
    assert game.round_rewards("points") * 150 == pytest.approx([38, -38])


@pytest.mark.parametrize(
    ("top", "choices", "turn"),
    [
        ("7C", (0, "DRAW"), 1),
        ("8C", (1, "QC DRAW"), 1),
        ("9C", (1, "QC DRAW"), 1),
        ("JC", (2, WISHES), 0),
        ("10C", (0, "KC DRAW"), 1),
    ],
)
def test_start_card_acts(top, choices, turn):
    game = deal("KC KD", "QC QS", "AC AS", top=top, start_card_acts=True)
    assert (game.choices, game.sees(0).turn) == (choices, turn)
