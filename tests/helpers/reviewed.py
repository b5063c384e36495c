"""Matches for the tests of the review."""

from maumau_agents.play_loop import PlayLoop
from maumau_env import CATCH, Batch, Record, Rules

EXPERT = "expert-v1"


def matches_of(agents, rules, count=1, seed=0, players=None):
    seeds = range(seed, seed + count)
    loop = PlayLoop(Batch(rules, seeds=seeds), agents, range(len(agents)), seed=0, record=True)
    loop.run()
    return [Record(rules, each, loop.moves(row), players=players) for row, each in enumerate(seeds)]


def match_with_a_missed_call(agents, players=None):
    """Of one round. One of the agents must fail to call."""
    records = matches_of(agents, Rules(target_score=1), 8, players=players)
    return next(record for record in records if CATCH in record.moves)
