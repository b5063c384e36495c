"""The moves that need no thought: the only legal one, the right call, and every catch."""

import numpy as np

from maumau_env import CATCH, MAU, MAU_MAU, NUM_ACTIONS, PASS, compiled, inlined

from .agent import Ints, Masks

CHOICE = -1  # In place of an action: the player has a real choice.


@inlined
def routine_action(mask: Masks) -> int:
    if mask[CATCH]:
        return CATCH
    if mask[MAU]:
        return MAU_MAU if mask[MAU_MAU] else MAU
    options = total = 0
    for action in range(NUM_ACTIONS):
        options += mask[action] != 0
        total += action if mask[action] else 0
    return CHOICE if options > 1 else total if options else PASS


@compiled
def _fill_routine(masks: Masks, actions: Ints) -> None:
    for row in range(len(masks)):
        actions[row] = routine_action(masks[row])


def routine_actions(masks: Masks) -> Ints:
    """For each of these checked masks, the routine action or `CHOICE`."""
    actions = np.empty(len(masks), np.int64)
    _fill_routine(masks, actions)
    return actions
