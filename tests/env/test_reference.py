"""The engine agrees with the reference model, step by step."""

import random
from collections import Counter
from itertools import product

import pytest

from maumau_env import RULE_FIELDS, Rules
from refereed import Refereed, careful, finish, hasty, hoarding, some_rules, wild

SWITCHES = RULE_FIELDS[RULE_FIELDS.index("auto_calls") : RULE_FIELDS.index("wild_rank")]
RARE_RULES = {
    "reshuffle",
    "forgiven debt",
    "forced card",
    "forced pass",
    "caught silent",
    "caught on a Jack",
    "slip let go",
    "doubled round",
    "blocked round",
    "tie in a blocked round",
    "no draw in the endgame",
    "two run-outs in one draw",
    "round dealt again",
    "redeals used up",
}
OTHER_TABLES = {
    "skip taken",
    "skip handed on",
    "another turn",
    "the dealer begins",
    "forced drawn card",
}


def check_matches(tables):
    """Returns which rules the matches have reached."""
    coin, reached = random.Random(0), Counter()
    for rules in tables:
        seed = coin.getrandbits(64)
        tempers = coin.choice([[hoarding, hoarding, wild, hasty], [hasty]])
        reached += finish(Refereed(rules, seed), seed, tempers=tempers).model.seen
    return set(reached)


@pytest.mark.slow
def test_every_combination_of_the_switches_with_the_standard_cards():
    coin = random.Random(0)
    tables = [
        Rules(
            num_players=coin.randint(2, 4),
            target_score=coin.choice([1, 80, 150]),
            hand_size=coin.randint(2, 7),
            max_round_turns=coin.choice([1, 2, 15, 60, 60, 90]),
            free_stocks=coin.choice([None, 1, 3]),
            max_redeals=coin.choice([0, 2]),
            **dict(zip(SWITCHES, switches, strict=True)),
        )
        for switches in product([False, True], repeat=len(SWITCHES))
    ]
    assert not RARE_RULES - check_matches(tables)


@pytest.mark.slow
def test_the_presets_and_random_combinations_of_all_fields():
    assert not (RARE_RULES | OTHER_TABLES) - check_matches(some_rules(300))


@pytest.mark.parametrize("players", [2, 3, 4])
def test_whole_matches_of_the_standard_game(players):
    for seed in range(4):
        game = finish(Refereed(Rules(num_players=players), seed), seed, tempers=[hasty, careful])
        assert game.scores[game.winner] >= 150


def test_a_penalty_that_the_cards_cannot_cover():
    rules = Rules.preset("timed", num_players=4, target_score=1, hand_size=7, max_round_turns=60)
    games = (Refereed(rules, seed) for seed in range(1000))
    tempers = [hoarding, hoarding, hasty]
    assert any(finish(g, g.seed, tempers=tempers).model.seen["forgiven penalty"] for g in games)


def test_the_highest_target():
    rules = Rules(num_players=4, target_score=10_000, hand_size=7, max_round_turns=1)
    assert max(finish(Refereed(rules, seed=2**64 - 1)).scores) >= 10_000


def test_a_disagreement_is_noticed():
    game = Refereed(Rules(), seed=0)
    game.model.rules = Rules(jack_on_jack=False, stack_sevens=False)
    with pytest.raises(AssertionError):
        finish(game, tempers=[hasty])
