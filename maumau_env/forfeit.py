"""What it costs to lose a match by an illegal action."""

import numpy as np
from numpy.typing import NDArray

from ._engine.rewards import POINTS_SCALE
from ._util.checks import Reward, as_index, as_reward
from .rules import RulesLike, as_rules


def forfeit_rewards(rules: RulesLike, reward: Reward, offender: int) -> NDArray[np.float32]:
    """Each seat's reward when `offender` forfeits: it pays the others in equal shares.

    It pays 1 under "win". Under "points" it pays more than a match played out can cost, or a
    learner that is behind would gain by forfeiting.
    """
    rules = as_rules(rules)
    others, penalty = rules.num_players - 1, 1.0
    if as_reward(reward) == "points":
        # At worst it lifts every other seat to just below the target, then holds the whole deck.
        last_round = sum(map(rules.points_of, rules.cards)) * (1 + rules.jack_finish_doubles)
        penalty = (others * rules.target_score + last_round) / POINTS_SCALE
    rewards = np.full(rules.num_players, penalty / others, np.float32)
    rewards[as_index("offender", offender, rules.num_players)] = -penalty
    return rewards
