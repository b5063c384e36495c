"""The versions of `search`: each a champion with a look ahead. None may be tuned any more."""

from dataclasses import replace

import numpy as np

from maumau_env import Rules

from ..agent import Floats, Ints
from ..networks.agent_file import AgentFile
from .lookahead import LookAhead, Tuning


def _round_worth(rules: Rules, before: Ints, after: Ints) -> Floats:
    """The reward on which the critics were trained: how far a round moves the odds of the match."""
    missing = np.maximum(rules.target_score - np.stack([before, after]), 0)
    pace = np.exp(-2.3 * np.sqrt(1 + missing / (30 * rules.num_players - 25)))
    pace = np.where((missing == 0).any(axis=2, keepdims=True), missing == 0, pace)
    odds = (pace / pace.sum(axis=2, keepdims=True)).astype(np.float32)
    return np.asarray(6 * (odds[1] - odds[0]))


def first_search(network: AgentFile, rules: Rules, seed: int, effort: int = 128) -> LookAhead:
    tuning = Tuning(_round_worth, candidates=3, doubt=8.0, trust=0.015, depth=4)
    return LookAhead(network, tuning, rules, seed, effort)


def second_search(network: AgentFile, rules: Rules, seed: int, effort: int = 32) -> LookAhead:
    tuning = Tuning(_round_worth, candidates=3, doubt=4.0, trust=0.015, depth=4, whole_match=True)
    agent = replace(network, sampled=False)
    return LookAhead(agent, tuning, rules, seed, effort)
