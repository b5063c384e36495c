"""`Rules`: presets, combinations, and the ways to write rules down and to read them."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from maumau_env import (
    PRESETS,
    RULE_FIELDS,
    Batch,
    Game,
    Rules,
    as_rules,
    format_rule,
    maumau_v0,
    parse_rule,
)
from refereed import ids, some_rules
from reference import whole_deck

TINY = {
    "num_suits": 2,
    "ranks": ("7", "J", "K"),
    "hand_size": 2,
    "target_score": 1,
    "max_round_turns": 4,
    "mau_calls": False,
    "free_stocks": None,
    "max_redeals": 0,
}


def test_a_released_preset_never_changes():
    assert {name: rules.changes() for name, rules in PRESETS.items()} == {
        "standard": {},
        "german": {
            "nine_reverses": False,
            "jack_on_jack": False,
            "start_card_acts": True,
            "jack_finish_doubles": True,
            "card_points": (7, 8, 9, 10, 20, 3, 4, 11),
        },
        "prsi": {
            "hand_size": 4,
            "target_score": 1,
            "wild_rank": "Q",
            "skip_rank": "A",
            "counter_skip": True,
            "start_card_acts": True,
            "nine_reverses": False,
            "play_drawn": False,
            "mau_calls": False,
            "card_points": (1, 1, 1, 1, 1, 1, 1, 1),
        },
        "timed": {"max_round_turns": 200, "free_stocks": None, "max_redeals": 0},
        "tiny": TINY,
        "small": TINY | {"ranks": ("7", "8", "J", "K"), "max_round_turns": 6},
    }


def test_a_presets_name_stands_for_its_rules():
    prsi = Rules.preset("prsi")
    assert Game("prsi").rules == Batch(" Prsi", 1).rules == maumau_v0.env("prsi").rules == prsi
    assert Rules.preset("prsi", num_players=3).changes(prsi) == {"num_players": 3}
    assert as_rules(preset="prsi", hand_size=5) == replace(prsi, hand_size=5)
    with pytest.raises(ValueError, match=r"'uno' is no preset.*german, prsi"):
        Game("uno")
    with pytest.raises(TypeError, match=r"'players' is no .*num_players"):
        Rules.preset("prsi", players=3)
    with pytest.raises(ValueError, match="either rules or preset"):
        as_rules("german", preset="prsi")


def test_ranks_have_many_spellings_and_one_form():
    assert {Rules(wild_rank=name).wild_rank for name in ("q", "Q", "Queen", " QUEEN")} == {"Q"}
    assert {Rules(again_rank=name).again_rank for name in (10, np.int8(10), "10", "ten")} == {"10"}
    assert Rules(**TINY | {"ranks": {"king", 7, "j"}}) == Rules(**TINY)
    assert Rules(card_points=np.arange(1, 9)).card_points == (1, 2, 3, 4, 5, 6, 7, 8)


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("wild_rank", [4, 11, "6", "", "none", True, 7.0, ["J"]]),
        ("seven_draws", [-1, 4, True]),
        ("num_suits", [1, 5]),
        ("ranks", [[], "789", ["7", "seven", "K"], [None], range(7, 10**12), None]),
        ("card_points", [[1] * 7, [1] * 9, [0] + [1] * 7, [17] + [16] * 7, [1.0] * 8, {1, 2}, 8]),
        ("counter_skip", [1, "yes"]),
    ],
)
def test_a_bad_value_names_its_field(field, values):
    for value in values:
        with pytest.raises((ValueError, TypeError), match=field):
            Rules(**{field: value})


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"wild_rank": "8"}, "wild_rank skip_rank"),
        ({"again_rank": "jack"}, "wild_rank again_rank"),
        ({"skip_rank": 7}, "skip_rank seven_draws"),
        ({"again_rank": 9}, "again_rank nine_reverses"),
        (TINY | {"skip_rank": "A", "again_rank": "A"}, "skip_rank again_rank"),
        (TINY | {"hand_size": 3}, "num_players hand_size num_suits ranks"),
    ],
)
def test_a_bad_combination_is_one_line_that_names_its_fields(options, named):
    with pytest.raises(ValueError, match=r"\A.*\Z") as caught:
        Rules(**options)
    assert set(re.findall(r"\w+", str(caught.value))) & set(RULE_FIELDS) == set(named.split())


def test_a_rank_without_its_power_can_take_another():
    rules = Rules(wild_rank=7, seven_draws=0, skip_rank=9, nine_reverses=False, again_rank="A")
    powers = ["wild", None, "skip", None, None, None, None, "again"]
    assert [rules.power_of(card) for card in range(32)] == powers * 4
    assert [Rules().rank_with(power) for power in ("draw", "reverse", "again")] == [0, 2, None]


def test_the_deck_and_its_points():
    assert list(Rules.preset("tiny").cards) == ids("7C JC KC 7D JD KD")
    assert [*map(Rules.preset("german").points_of, ids("JH QH AS"))] == [20, 3, 11]
    assert all(list(rules.cards) == whole_deck(rules) for rules in some_rules(50))


def test_rules_survive_json_and_text():
    for rules in some_rules(100):
        stored = json.loads(json.dumps(rules.to_dict()))
        assert stored == rules.to_dict()
        assert {Rules(**stored)} == {rules}
        texts = {field: format_rule(getattr(rules, field)) for field in RULE_FIELDS}
        assert "," not in "".join(texts.values())
        assert as_rules(**dict(map(parse_rule, texts, texts.values()))) == rules


def test_stored_fields_keep_their_meaning():
    assert (Rules().max_round_turns, Rules().free_stocks, Rules().max_redeals) == (400, 3, 10)
    assert list(Rules(3).to_dict()) == list(RULE_FIELDS)
    assert all(Rules.from_dict(rules.to_dict()) == rules for rules in some_rules(20))
    assert Rules.from_dict({"num_players": 3}) == Rules.preset("timed", num_players=3)
    assert Rules.from_dict({"max_round_turns": 9}) == Rules.preset("timed", max_round_turns=9)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Auto-Calls", " ON", ("auto_calls", True)),
        ("auto calls", "0", ("auto_calls", False)),
        ("target_score", "1_000", ("target_score", 1000)),
        ("skip_rank", "None", ("skip_rank", None)),
        ("wild_rank", "8", ("wild_rank", "8")),
        ("ranks", "k, 7,jack", ("ranks", ("7", "J", "K"))),
        ("ranks", "['7', 'J']", ("ranks", ("7", "J"))),
        ("PRESET", "Prsi", ("preset", "prsi")),
    ],
)
def test_a_rule_as_people_type_it(name, text, expected):
    assert parse_rule(name, text) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("colour", "red"),
        ("preset", "uno"),
        ("hand_size", "five"),
        ("hand_size", "9"),
        ("free_draw", "maybe"),
        ("wild_rank", ""),
        ("card_points", "1 2 x"),
    ],
)
def test_a_bad_text_names_its_field(name, text):
    with pytest.raises(ValueError, match=name):
        parse_rule(name, text)


def test_the_description_tells_of_the_rules_in_force_and_no_others():
    prsi = Rules.preset("prsi", num_players=3).describe()
    assert "A Queen fits on any card" in prsi
    assert "An Ace skips the next player, who may pass the skip on" in prsi
    assert not re.search("Jack|Mau|revers", prsi)
    assert "skip" not in Rules.preset("tiny").describe()
    assert "A 9 reverses" in Rules(3).describe()


def test_the_description_says_nothing_twice_and_counts_points_only_where_they_matter():
    prsi = Rules.preset("prsi")
    assert prsi.describe().count("Drawing ends") == 1
    assert "Drawing ends that turn" in replace(prsi, play_drawn=True).describe()
    assert "smallest hand" in prsi.describe() and "counts" not in prsi.describe()
    assert "Every card counts 1" in replace(prsi, target_score=9).describe()
    assert "fewest points" in Rules(target_score=1).describe()


def test_every_field_shows_in_the_description():
    base = Rules(3)
    others = {"wild_rank": "Q", "skip_rank": "A", "again_rank": "K", "card_points": [1] * 8}
    others["ranks"] = base.ranks[:7]
    for field in RULE_FIELDS:
        value = getattr(base, field)
        other = others.get(field) or (not value if isinstance(value, bool) else value - 1)
        assert replace(base, **{field: other}).describe() != base.describe(), field
    for rules in some_rules(100):
        assert all(re.fullmatch(r"[A-Z].*\.", line) for line in rules.describe().splitlines())
