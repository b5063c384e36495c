import pytest

from maumau_env import WISH_C, WISH_D, action_name, parse_action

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
