"""Each thing that a person could wonder at is told, with its reason."""

import pytest

from maumau_agents.scenes import scenes
from maumau_agents.scenes.narration import Narrator
from maumau_env import DRAW, PASS, Game, Record, Rules, parse_action

SIX_CARDS = {"num_suits": 2, "ranks": ("7", "9", "K"), "hand_size": 2, "mau_calls": False}


def told(deal, moves, seat=0, **rules):
    """The lines of each move. Seat 0 begins, and `deal` names the first cards of the deck."""
    rules, first = Rules(**{"hand_size": 2} | rules), [*map(parse_action, deal.split())]
    deck = first + [card for card in rules.cards if card not in first]
    game = Game(rules, 0, dealer=rules.num_players - 1, deck=deck)
    narrator = Narrator(["you", "Ann", "Bob"][: rules.num_players], seat)
    return [narrator.step(game, parse_action(move)) for move in moves.split()]


def test_a_result_says_who_went_out_and_how_the_score_was_made():
    deal, moves = "8H JD JC AS 10H", "8H MAU_MAU JC"
    assert told(deal, moves)[-1] == [
        "you played JC",
        "you went out and scored 30 (the points in the other hand)",
        "Ann still held JD AS, worth 30",
        "Scores after round 1: you 30, Ann 0",
    ]
    doubled = told(deal, moves, jack_finish_doubles=True, target_score=60)[-1]
    assert doubled[1] == "you went out and scored 60 (30, doubled for the Jack)"
    assert doubled[-1] == "you won the match!"
    of_three = told("AH JD 7C KH AS 8C 10H", "AH MAU KH", num_players=3, again_rank="A")
    assert of_three[1] == ["you called Mau!; you had another turn"]
    assert of_three[2][1] == "you went out and scored 45 (30 + 15 from the other hands)"


def test_a_blocked_round_is_dealt_again_and_then_decided_on_points():
    rules = {"max_round_turns": 1, "max_redeals": 1, "play_drawn": False}
    first, second = told("7C JD 8C AS 10H 9C", "DRAW DRAW", **rules)
    assert first[1] == "Nobody went out by turn 1, so nobody scores and the cards are dealt again"
    assert first[-1] == "Scores after round 1: you 0, Ann 0"
    assert second[1].startswith("Nobody went out by turn 1, and the match has no redeal left. With")


@pytest.mark.parametrize(
    ("drawn", "held"), [("9C", "24"), ("QS", "25; a tie goes to the first from the dealer's left")]
)
def test_a_round_on_points_names_the_cheapest_hand(drawn, held):
    rules = {"max_round_turns": 1, "max_redeals": 0, "play_drawn": False}
    points = (7, 8, 9, 10, 15, 10, 10, 10)
    ((_, verdict, *_),) = told(f"7C JD 8C AS 10H {drawn}", "DRAW", card_points=points, **rules)
    assert verdict == (
        f"Nobody went out by turn 1. With the fewest points in hand ({held}), "
        "you scored 25 (the points in the other hand)"
    )


def test_a_short_draw_a_reshuffle_and_the_endgame():
    lines = told("7C 9D KC KD 9C 7D", "7C DRAW", seven_draws=3, free_stocks=2, **SIX_CARDS)
    assert lines[-1] == [
        "Ann owed 3 and drew 2 cards, as no more were left; the discards were reshuffled; "
        "the endgame began: draw only if no card fits"
    ]


def test_a_forced_pass_is_explained_only_to_a_seat_that_knows_the_hand():
    nothing_fits = "passed: no card fitted, and none was left to draw"
    assert told("9C 7D KD 9D 7C KC", "DRAW PASS", **SIX_CARDS)[-1] == ["you kept the card"]
    assert told("9C 9D KC KD 7C 7D", "DRAW PASS PASS", **SIX_CARDS)[-1] == [f"Ann {nothing_fits}"]
    assert told("7C 8C 9C AC 10H KS", "DRAW PASS")[-1] == [
        "you passed, as the drawn card did not fit"
    ]
    for drawn in ("KS", "KH"):
        assert told(f"7C 8C 9C AC 10H {drawn}", "DRAW PASS", seat=1)[-1] == ["you kept the card"]
    skipped = [told("8H 7C 9C AC 10H", "8H MAU PASS", seat, counter_skip=True) for seat in (0, 1)]
    assert skipped[0][-1] == ["Ann missed a turn"]
    assert skipped[1][-1] == ["Ann missed a turn, with no card to pass the skip on"]


def test_a_catch_names_the_call_that_was_missed():
    silent = told("AH 7C 9C AC 10H 7S 8S", "AH PASS CATCH")[-1]
    assert silent == ["Ann caught you not calling Mau; you took 7S 8S"]
    too_little = told("8H 7C JC AC 10H", "8H MAU JC CATCH", seat=1)
    assert too_little[1] == ["you called Mau!; Ann missed a turn"]
    assert too_little[-1] == ["Ann caught you not calling Mau Mau; you took 2 cards"]


def test_scenes_count_down_to_the_endgame_where_it_changes_something():
    deck = [*map(parse_action, ["9C", "9D", "KC", "KD", "7C", "7D"])]
    moves = [DRAW, PASS, PASS, parse_action("9C"), DRAW, PASS]

    def shown(**rules):
        return scenes(Record(Rules(**SIX_CARDS, **rules), 0, moves, dealer=1, deck=deck), 0)

    assert [scene["endgame"]["words"] for scene in shown(free_stocks=2)] == [
        "Endgame once the stock runs out 2 more times",
        *4 * ["Endgame once the stock runs out"],
        "Endgame from the next turn",
        "Endgame: draw only if no card fits",
    ]
    assert [index for index, scene in enumerate(shown()) if scene.get("reshuffled")] == [5]
    assert {scene["endgame"]["words"] for scene in shown(free_stocks=None)} == {""}
