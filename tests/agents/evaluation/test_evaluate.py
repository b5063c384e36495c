import dataclasses
import hashlib
import json
import threading
import tracemalloc
import warnings
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from maumau_agents import DEFER, evaluate, tournament
from maumau_agents.evaluation import matchups
from maumau_agents.evaluation.arena import deal_seeds
from maumau_env import CATCH, MAU, MAU_MAU, PASS, Game, Rules, load_records, points_of
from sample_bots import SHORT, Fixed, defers, never_calls


@pytest.mark.parametrize("players", [2, 3, 4])
def test_every_figure_agrees_with_a_plain_loop_over_game(players):
    rules, deals = Rules(players, target_score=60), 40
    agent = Fixed(1, {MAU_MAU: 0.5, CATCH: 0.5})  # It says MAU with a Jack, and never catches.
    opponent = Fixed(-1, {MAU: 0.5, CATCH: 0.5})
    wins, counts = (
        [0] * players,
        dict.fromkeys(["decisions", "calls", "missed_calls", "catches"], 0),
    )
    points = rounds = 0
    for seed in deal_seeds(5, range(deals)):
        for seat in range(players):
            game = Game(rules, seed)
            while not game.is_over:
                mover, legal = game.current_player, game.legal_actions()
                player = agent if mover == seat else opponent
                game.step(player.act(None, game.action_mask(mover)[None])[0])
                if mover == seat:
                    counts["decisions"] += len(legal) > 1
                    counts["calls"] += MAU in legal
                    counts["missed_calls"] += MAU_MAU in legal
                    counts["catches"] += CATCH in legal
            wins[seat] += game.winner == seat
            points, rounds = points + game.scores[seat], rounds + game.rounds_played

    (result,) = evaluate([agent], [opponent], rules, deals * players - 1, seed=5)
    assert result.win_rate_by_seat == tuple(won / deals for won in wins)
    assert (result.matches, result.wins) == (deals * players, sum(wins))
    assert result.points_per_round == points / rounds
    assert {key: getattr(result, key) for key in counts} == counts
    assert result.missed_catches == result.catches > 0
    assert result.missed_calls > 0


def test_the_seed_decides_the_results_and_other_agents_do_not():
    def run(agents, seed):
        return evaluate(agents, "greedy", SHORT, 400, seed)[-1]

    assert run(["greedy"], 1) == run(["random", "greedy"], 1) != run(["greedy"], 2)


def test_deals_and_coins_do_not_depend_on_how_a_run_is_cut_into_blocks(monkeypatch):
    whole = evaluate("greedy", rules=SHORT, matches=400)
    monkeypatch.setattr(matchups, "LARGEST_BLOCK", 50)
    assert evaluate("greedy", rules=SHORT, matches=400) == whole


def test_agents_are_fresh_for_each_seating_and_block_and_never_get_a_match_seed():
    made, user = [], Fixed()

    class Spy(Fixed):
        def __init__(self, rules, seed):
            super().__init__()
            self.given = seed
            made.append(self)

    evaluate([Spy], [user], Rules(3, target_score=1), matches=3 * 64, seed=0)
    seeds = [spy.given for spy in made[1:]]  # The first is a trial.
    assert len(set(seeds)) == len(seeds) == 2 * 3
    assert not {0, *deal_seeds(0, range(64)).tolist()} & set(seeds)


def test_an_object_is_copied_so_that_it_carries_nothing_to_the_other_side_of_a_deal():
    class Learner(Fixed):
        calls = 0

        def act(self, observations, action_masks):
            self.calls += 1
            return super().act(observations, action_masks)

    learner = Learner()
    evaluate(learner, rules=SHORT, matches=2)
    assert learner.calls == 0
    learner.lock = threading.Lock()
    with pytest.raises(ValueError, match="give a class instead"):
        evaluate(learner, rules=SHORT, matches=2)


def test_an_agent_that_scribbles_on_its_arrays_changes_nothing():
    class Vandal(Fixed):
        def act(self, observations, action_masks):
            actions = super().act(observations, action_masks)
            observations[:], action_masks[:] = 0, 1
            return actions

    vandal, plain = evaluate([Vandal(), Fixed()], rules=SHORT, matches=60)
    assert (vandal.wins, vandal.decisions) == (plain.wins, plain.decisions)


def test_a_watcher_hears_every_step_of_its_own_match_and_the_saved_matches_are_those(tmp_path):
    heard = []

    class Diarist(Fixed):
        def initial_state(self, n):
            return [[] for _ in range(n)]

        def act(self, observations, action_masks, state):
            assert (action_masks.sum(axis=1) > 1).all()
            return super().act(observations, action_masks), state

        def watch(self, seats, actions, state):
            for diary, *step in zip(state, seats.tolist(), actions.tolist(), strict=True):
                if not diary:
                    heard.append(diary)
                diary.append(step)
            return state

    rules = Rules(3, target_score=40)
    (result,) = evaluate(Diarist(), rules=rules, matches=12, save_matches=tmp_path / "m")
    records, expected = load_records(tmp_path / "m"), []
    for record in records:
        own, arrays = record.players.index("Diarist"), record.to_arrays()
        expected.append(np.stack([(arrays["seat"] - own) % 3, arrays["action"]], 1).tolist())
    assert sorted(heard) == sorted(expected)
    assert sum(r.players[r.game().winner] == "Diarist" for r in records) == result.wins
    with pytest.raises(ValueError, match="holds none yet"):
        evaluate("greedy", save_matches=tmp_path / "m")


def test_a_bot_that_never_calls_is_counted_and_so_are_deferred_choices():
    silent, lazy = evaluate([never_calls, defers], matches=20)
    assert silent.wins == 0
    assert silent.missed_calls == silent.calls > 0
    assert silent.deferred_share == pytest.approx(1 - silent.calls / silent.decisions)
    assert (lazy.deferred_share, lazy.missed_calls) == (1, 0)


@pytest.mark.slow
def test_the_paired_interval_is_tight_when_two_agents_nearly_always_agree():
    def rarely_differs(view):
        dear = view.phase == "drawn" and len(view.hand) > 8 and points_of(view.drawn_card) < 10
        return PASS if dear else DEFER

    results = evaluate(["greedy", defers, rarely_differs], rules=SHORT, matches=1000)
    same, close, _ = results.differences
    assert results[0].decisions == results[1].decisions != results[2].decisions
    assert same.difference == 0 and same.ci95[0] < 0 < same.ci95[1]
    assert close.difference == pytest.approx(results[0].win_rate - results[2].win_rate)
    assert np.ptp(close.ci95) < np.ptp(results[0].ci95) / 2


def test_differences_pair_agents_against_the_same_opponent():
    results = evaluate({"a": "random", "b": "greedy"}, ["greedy", "random"], SHORT, 200)
    assert [(r.agent, r.opponent) for r in results] == [
        (agent, opponent) for agent in "ab" for opponent in ("greedy", "random")
    ]
    for index, lead in enumerate(results.differences):
        assert (lead.agent, lead.other, lead.opponent) == ("a", "b", results[index].opponent)
        assert lead.difference == pytest.approx(
            results[index].win_rate - results[index + 2].win_rate
        )
        assert lead.ci95[0] < lead.difference < lead.ci95[1] < 0


def test_agents_of_one_name_are_told_apart():
    results = evaluate([Fixed(), Fixed(), "greedy", "greedy"], [Fixed(), "greedy"], SHORT, 2)
    assert [r.agent for r in results[::2]] == ["Fixed", "Fixed #2", "greedy", "greedy #2"]
    assert [r.opponent for r in results[:2]] == ["Fixed #3", "greedy"]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_matches(monkeypatch):
    monkeypatch.setattr(matchups, "LARGEST_BLOCK", 500)

    def peak(matches):
        tracemalloc.start()
        evaluate("greedy", rules=Rules(target_score=1), matches=matches)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)
    assert peak(20_000) < 1.2 * peak(2_000)


def test_it_is_quiet_unless_asked_and_progress_counts_up_to_the_total(capsys):
    calls = []
    evaluate("greedy", rules=SHORT, matches=200)
    evaluate("greedy", rules=SHORT, matches=200, progress=lambda *counts: calls.append(counts))
    assert capsys.readouterr() == ("", "")
    assert calls == sorted(calls) and calls[-1] == (200, 200) and len(calls) > 10


@pytest.mark.parametrize("kind", ["evaluation", "tournament"])
@pytest.mark.parametrize("version", [1, 2])
def test_the_json_keeps_every_key_and_figure_of_each_version(kind, version):
    def keys(value):
        if isinstance(value, dict):
            return {(key, *rest) for key in value for rest in {(), *keys(value[key])}}
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    stored = json.loads(
        (Path(__file__).parents[2] / "data" / f"{kind}-v{version}.json").read_text()
    )
    agents = [agent["name"] for agent in stored["agents"]]
    run = tournament if kind == "tournament" else partial(evaluate, against="greedy")
    rules = Rules.from_dict(stored["rules"])
    results = run(agents, rules=rules, matches=stored["matches"], seed=stored["seed"])
    fresh = json.loads(results.to_json())
    assert keys(stored) <= keys(fresh)
    for old, new in zip(stored["results"], fresh["results"], strict=True):
        assert (old["wins"], old["decisions"]) == (new["wins"], new["decisions"])
    with pytest.raises(dataclasses.FrozenInstanceError):
        getattr(results, "results", results)[0].win_rate = 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"matches": 0}, "matches must be from 1"),
        ({"matches": 10**12}, "matches must be from 1"),
        ({"matches": 1e4}, "matches must be an integer"),
        ({"seed": -1}, "seed"),
        ({"rules": 3}, "rules"),
        ({"against": []}, "against must name"),
        ({"against": ["nobody"]}, "Unknown agent 'nobody'"),
        ({"against": ["search@0"], "on_error": "forfeit"}, "effort of search"),
        ({"move_seconds": 0}, "move_seconds must be above 0"),
        ({"move_seconds": float("nan")}, "move_seconds must be above 0"),
        ({"move_seconds": "1"}, "move_seconds must be a number"),
        ({"executor": 2}, "executor"),
        ({"on_error": "ignore"}, "on_error"),
    ],
)
def test_a_bad_argument_is_refused_with_the_cause(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        evaluate(["greedy"], **arguments)


def test_saving_each_match_twice_brings_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="10 of the matches .* repeat another"):
        evaluate("expert-v1", "expert-v1", SHORT, 20, save_matches=tmp_path / "twice")
    with warnings.catch_warnings(action="error"):
        evaluate("expert-v1", "greedy", matches=20, save_matches=tmp_path / "once")


def test_a_second_run_is_kept_out_of_a_folder_that_is_still_empty(tmp_path):
    refusals = []

    def intrude(finished, total):
        if not refusals:
            with pytest.raises(ValueError, match="Another run is saving") as caught:
                evaluate("random", matches=2, save_matches=tmp_path)
            refusals.append(caught)

    evaluate("greedy", rules=SHORT, matches=20, progress=intrude, save_matches=tmp_path)
    assert refusals and len(load_records(tmp_path)) == 20


def test_results_name_a_networks_weights_and_the_rules_that_it_does_not_know():
    results = evaluate(["champion-v1", "greedy"], rules=Rules(wild_rank="Q"), matches=2)
    champion, greedy = json.loads(results.to_json())["agents"]
    weights = files("maumau_agents.players.baselines") / "weights" / "champion-v1-2p.safetensors"
    assert champion["weights_sha256"] == hashlib.sha256(weights.read_bytes()).hexdigest()
    assert (greedy["weights_sha256"], greedy["unfamiliar_rules"]) == (None, [])
    assert "champion-v1 was not trained for these rules (wild_rank)." in results.report().cautions
    assert not evaluate("champion-v1", matches=2).report().cautions

    own = Fixed()
    own.weights_sha256, own.unfamiliar_rules = "abc", ["hand_size"]
    entrant, _ = evaluate(own, rules="tiny", matches=2, on_error="forfeit").setup.agents
    assert (entrant.weights_sha256, entrant.unfamiliar_rules) == ("abc", ("hand_size",))


def test_an_agents_own_count_of_unusable_replies_is_shown():
    class Mumbler(Fixed):
        replies, unusable_replies, fallbacks = 7, 7, 7  # From before the run.

        def act(self, observations, action_masks):
            self.replies += 2 * len(observations)
            self.unusable_replies += len(observations)
            return super().act(observations, action_masks)

    results = evaluate(Mumbler(), rules=SHORT, matches=4)
    (result,), (caution,) = results, results.report().cautions
    assert (result.replies, result.fallbacks) == (2 * result.decisions, 0)
    assert "in 50.0% of its replies, and 0.0% of its choices" in caution
