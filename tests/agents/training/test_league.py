"""A league, and the parts that make it explore and settle."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from maumau_agents import CALLER, TrainSettings, evaluate, exploitability, make_agent, train
from maumau_agents.cli import main
from maumau_agents.training.ppo.league import League
from maumau_agents.training.ppo.learner import BatchPPO
from maumau_agents.training.ppo.rollout import Rollout
from maumau_agents.training.ppo.win_probability import WORTH
from maumau_agents.training.recipes import LEAGUE_DEFAULTS
from maumau_agents.training.run_dir import RunFolder
from maumau_agents.training.settling import settle
from maumau_agents.training.starts import start_named
from maumau_env import OBSERVATION_FIELDS, Batch, Rules
from tiny_runs import ROLLOUT, ROOT, TINY, TINY_FLAGS, tiny


def learner(kind=BatchPPO, named=(), start=None, **settings):
    settings = TrainSettings("unused", **TINY | {"opponent": "self"} | settings)
    return kind(settings, 0, [make_agent(name, settings.rules, 0) for name in named], start)


def saved(folder):
    return json.loads(RunFolder(folder).settings.read_text())


def test_a_league_has_defaults_of_its_own_which_a_given_value_overrules(tmp_path):
    tiny(tmp_path, opponent="League", entropy=TrainSettings.entropy, sampled=False)
    assert saved(tmp_path)["openings"] == LEAGUE_DEFAULTS["openings"] > 0
    assert (saved(tmp_path)["entropy"], saved(tmp_path)["sampled"]) == (
        TrainSettings.entropy,
        False,
    )


def test_a_league_resumes_with_its_pool_their_forms_and_its_attacker(tmp_path):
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


def test_a_folder_of_version_2_can_be_resumed(tmp_path):
    folder = RunFolder(shutil.copytree(ROOT / "tests" / "data" / "run-v2", tmp_path / "run"))
    steps = folder.load()[0].steps
    train(TrainSettings(folder.path, resume=True, steps=steps + 1))
    assert folder.load()[0].steps > steps


def test_each_term_starts_a_new_attacker_and_admits_the_old_one():
    league = learner(League, opponent="league", pool=4, attack_share=0.5)
    league.improve(0.0)
    first = league.attacker
    league.improve(0.1)
    assert (league.attacker, league.main.rivals.pool) == (first, [])
    weights = first.agent_file().networks["policy"][0][0]
    league.improve(0.2)
    assert league.attacker is not first
    past_self, attacker = (each.networks["policy"][0][0] for each in league.main.rivals.pool)
    assert np.array_equal(attacker, weights)
    assert not np.array_equal(past_self, weights)


def test_an_attacker_is_restored_in_mid_term_and_rests_in_the_last():
    league, twin = (learner(League, opponent="league", pool=4, attack_share=0.5) for _ in range(2))
    assert league.improve(0.2)[0] == 2 * ROLLOUT
    twin.restore(saved := league.save())
    assert "attacker/optimiser/0/step" in saved
    assert all(np.array_equal(array, saved[name]) for name, array in twin.save().items())
    assert twin.save().keys() == saved.keys()
    steps, figures = league.improve(0.9)
    assert steps == ROLLOUT and "attacker_win_rate" not in figures


def test_an_attacker_is_never_rougher_than_the_run():
    league = learner(League, opponent="league", pool=2, learning_rate=1e-5, minibatch=8)
    assert (league.attacker.settings.learning_rate, league.attacker.settings.minibatch) == (1e-5, 8)


def test_a_league_with_adam_takes_a_lower_rate(tmp_path):
    run = settle(TrainSettings(tmp_path, "league", optimiser="adam"))
    assert run.learning_rate < settle(TrainSettings(tmp_path, "league")).learning_rate


@pytest.mark.parametrize(("mode", "ratio"), [("league", (4, 50)), ("self", (0.9, 1.1))])
def test_a_league_meets_a_rival_more_often_the_more_it_wins(mode, ratio):
    rules, named = Rules(target_score=1), ["random", "expert"]
    ppo = learner(named=named, opponent=[mode, *named], rules=rules, games=1024, pool_share=1)
    greedy, batch = make_agent("greedy", rules, 0), ppo.matches.batch
    for _ in range(60):
        ppo.matches.step(greedy.act(batch.observations, batch.action_masks))
    seating = ppo.rivals.seating(20_000)
    assert ((seating == CALLER).sum(axis=1) == 1).all()
    assert ratio[0] < (seating == 1).sum() / (seating == 0).sum() < ratio[1]


def test_a_folder_called_league_is_an_opponent_unless_it_is_the_run_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["train", "--out=league", "--opponent=league", "--resume", *TINY_FLAGS]
    assert [main([*command, f"--steps={steps}"]) for steps in (1, 2 * ROLLOUT)] == [0, 0]
    assert saved("league")["opponent"] == "league"
    tiny("other", opponent="league", learner="maskable_ppo")
    assert saved("other")["opponent"] == str(tmp_path / "league")


def test_several_opponents_are_stored_with_their_versions(tmp_path):
    command = ["train", f"--out={tmp_path}", *TINY_FLAGS, "--resume", "--opponent"]
    assert main([*command, "greedy", "hoarder", "--steps=1"]) == 0
    assert saved(tmp_path)["opponent"] == ["greedy", "hoarder-v1"]
    assert main([*command, "greedy", "hoarder", f"--steps={2 * ROLLOUT}"]) == 0
    assert main([*command, "greedy"]) == 2


def test_openings_show_long_hands_and_their_moves_are_not_learned_from():
    def rolled_out(share):
        start = start_named("champion-v1", None)
        ppo = learner(start=start, openings=share, games=64, horizon=120, learning_rate=1e-9)
        ppo.openings.share = share
        rollout, hands = (
            ppo._roll_out(),
            ppo.matches.batch.observations[:, OBSERVATION_FIELDS["hand"]],
        )
        return rollout, (hands.sum(axis=1) > 11).mean()

    (plain, few), (opened, many) = rolled_out(0), rolled_out(1)
    assert few < 0.05 < 0.15 < many
    assert plain.free.all()
    assert 0.1 < opened.free.float().mean() < 0.9
    assert not opened.advantages[~opened.free].any()


@pytest.mark.parametrize("share", [1, 0.25])
def test_drawing_rows_by_priority_leaves_the_mean_as_it_is(share):
    rows, generator = 40_000, torch.Generator().manual_seed(0)
    numbers, advantages = torch.arange(rows)[:, None], torch.randn(rows, 1, generator=generator)
    log_probs, free = torch.rand(rows, 1, generator=generator).log(), torch.arange(rows) % 4 > 0
    rollout = Rollout(numbers, numbers, numbers, log_probs, advantages, advantages, free)
    ((drawn, targets),) = rollout.minibatches(rows, share, np.random.default_rng(0))
    assert len(drawn.inputs) == len(targets.features) == rows * share
    assert free[drawn.inputs].all()
    assert free[targets.features].all()
    sizes = drawn.advantages.abs()
    assert abs((sizes * drawn.weights).mean() - advantages.abs().mean()) < 0.02
    assert (sizes.mean() > 1) == (share < 1)


def test_the_rewards_of_a_match_add_up_to_its_result():
    matches = learner(reward="win", games=200, rules=Rules(target_score=60)).matches
    greedy, batch = make_agent("greedy", seed=0), matches.batch
    sums, results, rounds = np.zeros((200, 2)), [], 0
    for _ in range(100):
        paid = matches.step(greedy.act(batch.observations, batch.action_masks))
        sums += paid.rewards
        results += sums[paid.episode_ended].ravel().tolist()
        sums[paid.episode_ended], rounds = 0, rounds + paid.round_ended.sum()
    assert rounds > len(results) > 200
    assert np.abs(results) == pytest.approx(WORTH / 2, abs=1e-4)


def test_the_magnet_holds_the_policy_back():
    def moved(magnet):
        ppo = learner(magnet=magnet, games=256, learning_rate=0.01, entropy=0, final_entropy=0)
        return [ppo.improve(0.1)[1]["entropy"] for _ in range(12)][-1]

    assert moved(0) < moved(10) - 0.02


def test_a_network_starts_a_run_at_another_table_with_the_same_moves():
    rules = Rules(num_players=3)
    fitted, batch = start_named("hoarder", rules), Batch(rules, 300, 0)
    for _ in range(20):
        batch.step(batch.random_actions())
    hoarder = make_agent("hoarder", rules)
    twin = type(hoarder)(replace(fitted), rules, 0)
    seen = batch.observations, batch.action_masks
    assert fitted.encoding.size > hoarder.agent.encoding.size
    assert np.array_equal(twin.act(*seen), hoarder.act(*seen))


def test_a_league_on_a_tiny_deck_gets_harder_to_beat_than_greedy(tmp_path):
    sizes = {"games": 256, "minibatch": 256, "width": 32, "report_matches": 10, "threads": 1}
    settings = TrainSettings(tmp_path, "league", "tiny", steps=120_000, exact=True, **sizes)
    path = train(replace(settings, reports=2, learning_rate=0.01))
    rows = list(csv.DictReader((tmp_path / "curve.csv").read_text().splitlines()))
    assert 0.5 <= float(rows[-1]["best_response"]) < exploitability("greedy", "tiny").win_rate
    assert evaluate([path], ["random"], "tiny", 2000)[0].ci95[0] > 0.55


@pytest.mark.parametrize(("cores", "threads"), [(1, 1), (6, 6), (64, 8)])
def test_a_league_takes_the_cores_that_it_may_use(tmp_path, monkeypatch, cores, threads):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(cores), raising=False)
    assert settle(TrainSettings(tmp_path, "league", steps=1)).threads == threads
    assert settle(TrainSettings(tmp_path, "league", steps=1, threads=2)).threads == 2
