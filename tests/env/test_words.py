import re
from dataclasses import replace

import pytest

from maumau_env import (
    NUM_ACTIONS,
    PRESETS,
    WISH_C,
    WISH_D,
    Game,
    Rules,
    action_effect,
    action_name,
    action_words,
    describe,
    parse_action,
    view,
)
from staged import positions, stored_record

SPELLINGS = {
    "7H": ["7 of hearts", "Seven of Hearts.", "7♥", "♥\ufe0f7", "h7", "7 h", "play the 7 of heart"],
    "10S": ["10s", "S10", "ten of spades", "play 10 ♠", "1 0_s"],
    "AS": ["as", "ace of spades", "A of spades", "sa"],
    "WISH_D": ["wish_d", "Wish D", "wish-diamonds", "♦", "diamond", "wishd"],
    "WISH_H": ["h", "hearts", "play hearts"],
    "DRAW": ["d", " Draw\n"],
    "PASS": ["p", "pass!"],
    "MAU": ["m", "Mau!"],
    "MAU_MAU": ["mm", "maumau", "Mau Mau!", "mau-mau"],
    "CATCH": ["c", "Catch!"],
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_move_is_read_as_people_write_it(name):
    assert {action_name(parse_action(text)) for text in SPELLINGS[name]} == {name}


def test_a_lone_letter_is_a_suit_when_a_wish_is_due():
    assert [parse_action(text, (WISH_C, WISH_D)) for text in "cD"] == [WISH_C, WISH_D]


@pytest.mark.parametrize("text", ["", "7", "wish", "6h", "36", "jacks", "sevens", "7H 8H", "play"])
def test_other_text_is_no_move(text):
    with pytest.raises(ValueError, match="is no action"):
        parse_action(text)


def test_an_action_in_words_is_read_back():
    assert all(parse_action(action_words(action)) == action for action in range(NUM_ACTIONS))


def seen_by(game, seat):
    return view(game.rules, game.observe(seat), game.action_mask(seat))


def test_a_position_is_described():
    game = stored_record().game(17)
    assert describe(seen_by(game, 0), ["me", "Ann", "Bob\n"]).splitlines() == [
        "The match goes to 100 points. This is turn 13 of at most 200.",
        "- me: 3 cards, score 0",
        "- Ann: 9 cards, score 0, dealer",
        r"- Bob\n: 3 cards, score 0",
        r"Order of play: me, Bob\n, Ann",
        "",
        "Stock: 7 cards",
        "Under the top card, in no order: 7C, AC, 9D, 7H, 8H, 7S, 9S, 10S, AS",
        "Top card: JC (Jack of clubs)",
        "Suit in force: spades (wished)",
        "Your hand: JD, KD, KH",
        "",
        "Next: me, to play",
        "Legal moves:",
        "- JD (Jack of diamonds): you then wish a suit",
        "- DRAW: take a card, and you may play it if it fits",
    ]


TABLES = [
    *PRESETS.values(),
    Rules(num_players=4, target_score=60, again_rank="A", seven_draws=3, play_after_debt=True),
    Rules(num_players=3, target_score=60, wild_rank=None, free_draw=False, auto_calls=True),
]


@pytest.mark.parametrize("rules", TABLES)
def test_a_description_names_the_legal_moves_and_no_hidden_card(rules):
    for game in positions(rules, seed=3):
        for seat in range(rules.num_players):
            position = seen_by(game, seat)
            text = describe(position)
            named = set(map(parse_action, re.findall(r"\b(?:[789JQKA]|10)[CDHS]\b", text)))
            assert named == {*game.hands[seat], *game.discard, *position.held}
            moves = re.findall(r"^- (\w+)", text.partition("Legal moves:")[2], re.MULTILINE)
            assert tuple(map(parse_action, moves)) == position.legal_actions


@pytest.mark.slow
def test_each_effect_that_is_told_comes_true():
    told = set()
    for rules in TABLES:
        rules = replace(rules, mau_calls=False, target_score=100, max_round_turns=10_000)
        for game in positions(rules, seed=1):
            seat, count = game.current_player, rules.num_players
            before = seen_by(game, seat)
            for action in before.legal_actions:
                (later := game.copy()).step(action)
                after, effect = seen_by(later, seat), action_effect(before, action)
                if later.rounds_played > game.rounds_played:
                    assert effect.startswith("you win the round")
                elif action < WISH_C:
                    passed_over = after.mover == 2 * before.direction % count
                    facts = {
                        f"owes {after.debt} card": after.debt > before.debt,
                        "wish a suit": after.phase == "wish",
                        "changes direction": after.direction != before.direction and count > 2,
                        "unless they answer": after.skip_pending,
                        "another turn": after.mover == 0 and after.phase == "turn" and count > 2,
                    }
                    if count > 2 and after.direction == before.direction:
                        facts["misses a turn"] = passed_over
                    assert {words: words in effect for words in facts} == facts
                    told |= {words[:4] for words in facts if facts[words]}
    assert len(told) == 6


def test_bad_arguments_are_named():
    position = seen_by(Game(seed=0), 0)
    with pytest.raises(TypeError, match="must be a View"):
        describe(Game())
    with pytest.raises(ValueError, match="2 names"):
        describe(position, ["me"])
    with pytest.raises(ValueError, match="WISH_C is not legal"):
        action_effect(position, WISH_C)
