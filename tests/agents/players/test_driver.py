from collections import namedtuple

import numpy as np
import pytest

from maumau_agents.players.driver import Driver
from maumau_env import DRAW, NUM_ACTIONS, OBSERVATION_SIZE, PASS, Rules

Pair = namedtuple("Pair", "first second")


def position(*legal_sets):
    masks = np.zeros((len(legal_sets), NUM_ACTIONS), np.int8)
    for mask, legal in zip(masks, legal_sets, strict=True):
        mask[list(legal)] = 1
    return np.zeros((len(masks), OBSERVATION_SIZE), np.float32), masks


def driver_of(agent, games, players):
    driver = Driver(agent, Rules(players))
    driver.reset(np.arange(games))
    return driver


class Counter:
    """Answers with the number of times that it was asked before."""

    def __init__(self, wrap=np.array, unwrap=np.array):
        self.wrap, self.unwrap = wrap, unwrap

    def initial_state(self, n):
        return self.wrap([0] * n)

    def act(self, observations, action_masks, state):
        counts = np.array(self.unwrap(state))
        return counts, self.wrap((counts + 1).tolist())


@pytest.mark.parametrize(
    "agent",
    [
        Counter(),
        Counter(list, list),
        Counter(lambda x: {"a": np.array(x)}, lambda state: state["a"]),
        Counter(lambda x: Pair(list(x), (np.array(x),)), lambda state: state.second[0]),
    ],
)
def test_state_is_kept_for_each_match_and_seat_until_a_reset(agent):
    driver, rows = driver_of(agent, 3, 2), np.array([0, 2])

    def ask(*seats):
        return driver.act(rows, np.array(seats), *position(range(9), range(9))).tolist()

    assert [ask(0, 1), ask(0, 0), ask(0, 1)] == [[0, 0], [1, 0], [2, 1]]
    driver.reset(np.array([0]))
    assert ask(0, 1) == [0, 2]


def test_an_agent_with_memory_is_asked_only_where_there_is_a_choice():
    driver, rows = driver_of(Counter(), 2, 2), np.arange(2)
    assert driver.act(rows, 0, *position([PASS], [0, DRAW])).tolist() == [PASS, 0]
    assert driver.act(rows, 0, *position([0, 1], [0, 1])).tolist() == [0, 1]


def test_only_the_agents_own_seats_watch_and_they_count_from_themselves():
    heard = []

    class Watcher(Counter):
        def watch(self, seats, actions, state):
            heard.extend(zip(seats.tolist(), actions.tolist(), strict=True))
            return state

    driver, rows = driver_of(Watcher(), 2, 3), np.arange(2)
    driver.reset(rows, np.array([[False, True, True], [True, False, False]]))
    driver.watch(rows, np.array([0, 0]), np.array([7, 9]))
    assert heard == [(2, 7), (1, 7), (0, 9)]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (np.zeros(2, int), r"\(actions, state\)"),
        ((np.zeros(2), np.zeros(2)), "integers of shape"),
        ((np.zeros((2, 1), int), np.zeros(2)), "integers of shape"),
        ((np.zeros(2, int), None), "2 rows"),
        ((np.zeros(2, int), np.zeros(1)), "2 rows"),
        ((np.zeros(2, int), np.full(2, 0.5)), "fractions"),
    ],
)
def test_a_misshapen_answer_is_refused(answer, cause):
    agent = Counter()
    agent.act = lambda *_: answer
    with pytest.raises((TypeError, ValueError), match=cause):
        driver_of(agent, 2, 2).act(np.arange(2), 0, *position([0, 1], [0, 1]))
