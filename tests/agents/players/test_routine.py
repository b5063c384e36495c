"""`with_routine`: an agent that is asked only what `PlayLoop(skip="routine")` asks."""

import copy
import pickle

import numpy as np
import pytest

from maumau_agents import evaluate, make_agent, with_routine
from maumau_env import CATCH, MAU, MAU_MAU, PASS, Batch
from sample_bots import SHORT, Fixed, never_calls


class Untaught(Fixed):
    """Has never met a call or a catch."""

    def __init__(self, *_):
        super().__init__(likes={PASS: 1, MAU: 0.5, MAU_MAU: 0.5, CATCH: 0.5})

    def probabilities(self, observations, action_masks):
        return np.eye(41)[self.act(observations, action_masks)]


class Counting(Untaught):
    history = 3

    def initial_state(self, rows):
        return {"asked": np.zeros(rows, int)}

    def act(self, observations, action_masks, state, histories):
        assert histories.shape == (len(observations), 3)
        return super().act(observations, action_masks), {"asked": state["asked"] + 1}


@pytest.mark.slow
def test_it_wins_what_an_agent_that_knows_its_calls_wins():
    agents = {"taught": Fixed(), "wrapped": with_routine(Untaught()), "bare": Untaught()}
    taught, wrapped, bare = evaluate(agents, rules=SHORT, matches=400)
    assert wrapped.win_rate == taught.win_rate > bare.win_rate + 0.1
    assert wrapped.missed_calls == 0 < bare.missed_calls


@pytest.mark.parametrize("agent", [Untaught, Counting, Counting(), never_calls, "random"])
def test_any_form_of_agent_misses_no_call_and_no_catch(agent):
    (result,) = evaluate([with_routine(agent)], [never_calls], SHORT, matches=20)
    assert result.missed_calls == result.missed_catches == 0


def test_results_name_the_version_of_a_wrapped_built_in_player():
    results = evaluate([with_routine("champion")], rules=SHORT, matches=2)
    assert results.setup.agents[0].full_name == "champion-v3 with routine"


def test_a_bot_file_may_wrap_its_class(tmp_path):
    source = "from maumau_agents import with_routine\nagent = with_routine(lambda view: 37)"
    (tmp_path / "bot.py").write_text(source)
    assert make_agent(tmp_path / "bot.py").plays_routine


def test_memory_and_probabilities_hold_for_real_choices_alone():
    seen, masks = Batch(num_games=3, seed=0).observations, np.zeros((3, 41), np.int8)
    masks[0, [PASS, MAU]] = masks[1, [3, 4]] = masks[2, [PASS, CATCH]] = 1
    agent = with_routine(Counting())
    actions, state = agent.act(seen, masks, agent.initial_state(3), histories=np.zeros((3, 3)))
    assert (actions.tolist(), state["asked"].tolist()) == ([MAU, 4, CATCH], [0, 1, 0])
    plain = pickle.loads(pickle.dumps(copy.deepcopy(with_routine(Untaught()))))
    assert np.array_equal(plain.probabilities(seen, masks), np.eye(41)[actions])
    assert not hasattr(with_routine(Fixed()), "probabilities")
