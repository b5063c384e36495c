"""OpenSpiel's policies and bots as agents, and back."""

import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import expected_game_score, ismcts, mcts, tabular_qlearner
from open_spiel.python.bots.policy import PolicyBot
from open_spiel.python.rl_agent_policy import JointRLAgentPolicy, RLAgentPolicy

from maumau_agents import evaluate, exploitability
from maumau_agents.openspiel import as_agent, as_policy

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def solved():
    game = pyspiel.load_game("maumau", {"preset": "tiny", "max_round_turns": 2})
    tree = pyspiel.load_game(f"cached_tree(game={game})")
    solver = pyspiel.CFRPlusSolver(tree)
    for _ in range(3):
        solver.evaluate_and_update_policy()
    return game, tree, solver.tabular_average_policy()


def test_a_policy_is_as_exploitable_here_as_openspiel_finds(solved):
    game, tree, policy = solved
    expected = pyspiel.nash_conv(tree, policy)
    assert exploitability(as_agent(game, policy), game.rules).nash_conv == pytest.approx(expected)
    assert expected > 0.01


def test_a_policy_wins_what_the_tree_predicts(solved):
    game, tree, policy = solved
    other = pyspiel.UniformRandomPolicy(tree)
    first, second = (
        pyspiel.expected_returns(tree.new_initial_state(), seated, -1, True)[seat]
        for seat, seated in enumerate([[policy, other], [other, policy]])
    )
    [result] = evaluate([as_agent(game, policy)], ["random"], game.rules, matches=4000)
    low, high = result.ci95
    assert low > 0.55  # And within four standard errors:
    assert result.win_rate == pytest.approx((first + second + 2) / 4, abs=high - low)


def test_an_agent_survives_the_way_there_and_back_and_a_wrapped_game():
    game = pyspiel.load_game("maumau(preset=tiny,max_round_turns=1)")
    policy = as_policy(game, "greedy")
    agent = pickle.loads(pickle.dumps(as_agent(game, policy)))
    expected = exploitability("greedy", game.rules).win_rates
    assert exploitability(agent, game.rules).win_rates == pytest.approx(expected)
    values = [
        expected_game_score.policy_value(each.new_initial_state(), [policy, policy])[0]
        for each in (game, pyspiel.load_game(f"cached_tree(game={game})"))
    ]
    assert values[0] == values[1]


def test_information_set_mcts_plays_matches_of_several_rounds_and_seats():
    parameters = {"preset": "small", "num_players": 3, "target_score": 40}
    game, rng = pyspiel.load_game("maumau", parameters), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 1.4, 5, random_state=rng)
    [result] = evaluate([as_agent(game, bot)], ["random"], game.rules, matches=6)
    assert (result.agent, result.matches) == ("ISMCTSBot", 6)


def test_mistakes_are_named(solved):
    game, _, policy = solved
    with pytest.raises(ValueError, match="differs in max_round_turns"):
        evaluate([as_agent(game, policy)], ["random"], "tiny", matches=2)
    with pytest.raises(TypeError, match="policy or a bot"):
        as_agent(game, "greedy")
    with pytest.raises(TypeError, match="load_game"):
        as_policy(pyspiel.load_game("kuhn_poker"), "greedy")
    with pytest.raises(ValueError, match="search"):
        as_policy(game, "search")


TINY = pyspiel.load_game("maumau(preset=tiny)")
SEAT_BOTS = {
    "policy": lambda seat: PolicyBot(seat, np.random.default_rng(seat), as_policy(TINY, "random")),
    "uniform in C++": lambda seat: pyspiel.make_uniform_random_bot(seat, 1),
    "stateful in C++": lambda seat: pyspiel.make_stateful_random_bot(TINY, seat, 1),
}


@pytest.mark.parametrize("make", SEAT_BOTS.values(), ids=SEAT_BOTS)
def test_bots_for_one_seat_play_as_a_list_and_are_refused_alone(make):
    [result] = evaluate([as_agent(TINY, [make(0), make(1)])], ["random"], TINY.rules, matches=600)
    assert result.win_rate == pytest.approx(0.5, abs=0.07)
    for wrong in make(0), [make(1), make(0)]:
        with pytest.raises(ValueError, match="a list with one for each seat"):
            as_agent(TINY, wrong)
    with pytest.raises(ValueError, match="each of 2 seats, not 1"):
        as_agent(TINY, [make(0)])


def test_a_learner_is_refused_with_the_policy_that_drives_it():
    learners = [tabular_qlearner.QLearner(seat, TINY.num_distinct_actions()) for seat in range(2)]
    with pytest.raises(TypeError, match="JointRLAgentPolicy"):
        as_agent(TINY, learners)
    policies = [RLAgentPolicy(TINY, each, seat, False) for seat, each in enumerate(learners)]
    with pytest.raises(ValueError, match="not made for seat 1"):
        as_agent(TINY, policies[0])
    for policy in policies, JointRLAgentPolicy(TINY, dict(enumerate(learners)), False):
        assert evaluate([as_agent(TINY, policy)], rules=TINY.rules, matches=10)[0].matches == 10


def test_a_bot_that_cannot_be_driven_is_refused_at_once():
    class Following(pyspiel.Bot):
        def inform_action(self, state, player, action):
            self.last = action

    with pytest.raises(TypeError, match="follows one match"):
        as_agent(TINY, Following())
    rollouts, by_visits = pyspiel.RandomRolloutEvaluator(1, 0), pyspiel.ISMCTSFinalPolicyType(1)
    with pytest.raises(TypeError, match="crashes on a Python game"):
        as_agent(TINY, pyspiel.ISMCTSBot(0, rollouts, 1.4, 5, -1, by_visits, False, False))
