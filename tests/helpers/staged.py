"""Matches to look at, to save and to replay."""

from pathlib import Path

import numpy as np

from maumau_env import Game, Record, Rules, view

STORED_RECORD = Path(__file__).parents[1] / "data" / "record-v1.maumau"
STORED_SCORES = [60, 172, 60]


def positions(rules=None, seed=0, **start):
    """Every position of one match of players who mostly play a card. The game object is reused."""
    game, chance = Game(rules, seed, **start), np.random.default_rng(seed)
    yield game
    while not game.is_over:
        legal = game.legal_actions()
        game.step(legal[0] if chance.random() < 0.8 else chance.choice(legal))
        yield game


def played(rules=None, seed=0, **start):
    *_, game = positions(rules, seed, **start)
    return game


def first_position(condition, num_players=3):
    """The first game whose view from seat 0 meets the condition."""
    for seed in range(100):
        for game in positions(Rules(num_players=num_players), seed):
            if condition(view(game.rules, game.observe(0), game.action_mask(0))):
                return game
    raise AssertionError("No such position came up.")


def stored_record():
    return Record.load(STORED_RECORD)
