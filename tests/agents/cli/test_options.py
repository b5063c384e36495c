import argparse

import pytest

from maumau_agents.cli.options import add_rules, add_seed, rules_from, typed_rules
from maumau_env import Rules


def parsed(words):
    parser = argparse.ArgumentParser()
    add_rules(parser)
    add_seed(parser, only_if_typed=True)
    return parser.parse_args(words.split())


@pytest.mark.parametrize(
    ("words", "rules"),
    [
        ("", Rules()),
        ("--preset Prsi --players 3", Rules.preset("prsi", num_players=3)),
        ("--rule preset=tiny", Rules.preset("tiny")),
        ("--rule hand-size=5 --preset prsi", Rules.preset("prsi", hand_size=5)),
        ("--rule wild_rank=8 --rule skip_rank=none", Rules(wild_rank="8", skip_rank=None)),
        ("--rule ranks=7,J,K --rule auto_calls=on", Rules(ranks=("7", "J", "K"), auto_calls=True)),
    ],
)
def test_flags_go_on_top_of_a_preset(words, rules):
    assert rules_from(parsed(words)) == rules


def test_a_preset_replaces_all_of_a_base_but_its_seats():
    base = Rules(num_players=4, auto_calls=True)
    assert rules_from(parsed("--preset prsi"), base) == Rules.preset("prsi", num_players=4)


def test_a_typed_default_counts_as_typed():
    assert typed_rules(parsed("")) == {}
    assert typed_rules(parsed("--players 2 --rule hand_size=5")) == {
        "num_players": 2,
        "hand_size": 5,
    }
    assert ["seed" in parsed(words) for words in ("", "--seed 0")] == [False, True]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--preset uno", "'uno' is no preset"),
        ("--preset tiny --players 3", "num_players=3 and hand_size=2 need"),
        ("--preset prsi --rule skip_rank=Q", "wild_rank and skip_rank"),
        ("--players 3 --rule num_players=4", "disagree"),
        ("--preset tiny --rule preset=small", "disagree"),
        ("--rule auto_calls", "not FIELD=VALUE"),
    ],
)
def test_a_mistake_is_named(words, message):
    with pytest.raises(ValueError, match=message):
        rules_from(parsed(words))
