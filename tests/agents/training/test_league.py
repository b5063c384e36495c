"""A league, and the parts that make it explore and settle."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from learners import learner
from maumau_agents import CALLER, TrainSettings, evaluate, exploitability, make_agent, train
from maumau_agents.training.ppo.league import League
from maumau_agents.training.run_dir import RunFolder
from maumau_env import Rules
from tiny_runs import ROLLOUT, saved, tiny


@pytest.mark.slow
def test_a_league_resumes_with_its_pool_their_win_rates_and_its_exploiter(tmp_path):
    settings = {"rules": "small", "learning_rate": 1e-7, "attack_share": 0.5, "threads": 1}
    tiny(tmp_path, opponent=["league", "greedy"], steps=20 * ROLLOUT, **settings)
    _, before = RunFolder(tmp_path).load()
    assert {"pool/5", "attacker/model/policy.0.weight", "optimiser/0/left"} <= set(before)
    assert len(set(before["forms"])) > 3
    train(TrainSettings(tmp_path, resume=True, steps=20 * ROLLOUT))  # Nothing is left to do.
    _, after = RunFolder(tmp_path).load()
    assert before.keys() == after.keys()
    assert all(np.array_equal(before[name], after[name]) for name in before)
    train(TrainSettings(tmp_path, resume=True, steps=22 * ROLLOUT))
    assert RunFolder(tmp_path).load()[0].steps == 22 * ROLLOUT


def test_each_generation_starts_a_new_exploiter_and_admits_the_old_one():
    league = learner(League, opponent="league", pool=4, attack_share=0.5)
    league.update(0.0)
    first = league.exploiter
    league.update(0.1)
    assert (league.exploiter, league.main.pool.members) == (first, [])
    weights = first.agent_file().networks["policy"][0][0]
    league.update(0.2)
    assert league.exploiter is not first
    past_self, exploiter = (agent.networks["policy"][0][0] for agent in league.main.pool.members)
    assert np.array_equal(exploiter, weights)
    assert not np.array_equal(past_self, weights)


def test_an_exploiter_is_restored_in_mid_generation_and_rests_in_the_last():
    league, twin = (learner(League, opponent="league", pool=4, attack_share=0.5) for _ in range(2))
    assert league.update(0.2)[0] == 2 * ROLLOUT
    twin.restore(arrays := league.save())
    assert "attacker/optimiser/0/step" in arrays
    assert all(np.array_equal(array, arrays[name]) for name, array in twin.save().items())
    assert twin.save().keys() == arrays.keys()
    steps, metrics = league.update(0.9)
    assert steps == ROLLOUT and "attacker_win_rate" not in metrics


def test_an_exploiter_is_never_rougher_than_the_run():
    league = learner(League, opponent="league", pool=2, learning_rate=1e-5, minibatch=8)
    assert (league.exploiter.settings.learning_rate, league.exploiter.settings.minibatch) == (
        1e-5,
        8,
    )


@pytest.mark.parametrize(("mode", "ratio"), [("league", (4, 50)), ("self", (0.9, 1.1))])
@pytest.mark.slow
def test_a_league_meets_an_opponent_more_often_the_more_it_wins(mode, ratio):
    rules, named = Rules(target_score=1), ["random", "expert"]
    ppo = learner(opponent=[mode, *named], rules=rules, games=1024, pool_share=1)
    greedy, batch = make_agent("greedy", rules, 0), ppo.env.batch
    for _ in range(60):
        ppo.env.step(greedy.act(batch.observations, batch.action_masks))
    seating = ppo.pool.seating(20_000)
    assert ((seating == CALLER).sum(axis=1) == 1).all()
    assert ratio[0] < (seating == 1).sum() / (seating == 0).sum() < ratio[1]


@pytest.mark.slow
def test_a_league_on_a_tiny_deck_gets_harder_to_beat_than_greedy(tmp_path):
    sizes = {"games": 256, "minibatch": 256, "width": 32, "report_matches": 10, "threads": 1}
    settings = TrainSettings(tmp_path, "league", rules="tiny", steps=120_000, exact=True, **sizes)
    path = train(replace(settings, reports=2, learning_rate=0.01))
    rows = list(csv.DictReader((tmp_path / "curve.csv").read_text().splitlines()))
    assert 0.5 <= float(rows[-1]["best_response"]) < exploitability("greedy", "tiny").win_rate
    assert evaluate([path], ["random"], "tiny", 2000)[0].ci95[0] > 0.55


@pytest.mark.parametrize(("cores", "given", "threads"), [(1, None, 1), (64, None, 8), (6, 2, 2)])
def test_a_league_takes_the_cores_that_it_may_use(tmp_path, monkeypatch, cores, given, threads):
    monkeypatch.setattr("loky.cpu_count", lambda: cores)
    tiny(tmp_path, opponent="league", threads=given)
    assert saved(tmp_path, "provenance.json")["made_by"][0]["threads"] == threads
