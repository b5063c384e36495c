"""The built-in players and agent files under other rules than the standard ones."""

import hashlib
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from maumau_agents import evaluate, make_agent
from maumau_agents.players.baselines.registry import shipped_network
from maumau_agents.players.loading.factory import factory_for
from maumau_agents.players.networks.agent_file import AgentFile
from maumau_agents.players.networks.encoding import NUM_CHOICES, REAL_ACTIONS, Encoding, fields_for
from maumau_env import (
    CATCH,
    DRAW,
    MAU,
    MAU_MAU,
    PASS,
    PRESETS,
    RANK_NAMES,
    WISH_C,
    Batch,
    Rules,
    view,
)

TABLES = {
    **PRESETS,
    "no powers": Rules(3, wild_rank=None, skip_rank=None, seven_draws=0, free_draw=False),
    "wild sevens": Rules(4, wild_rank="7", seven_draws=0, again_rank="J", counter_skip=True),
    "three suits": Rules(3, num_suits=3, wild_rank="A", jack_on_jack=False, play_drawn=False),
    "no wild card dealt": Rules(hand_size=3, num_suits=2, ranks=("7", "8", "Q", "K")),
}
each_table = pytest.mark.parametrize("rules", TABLES.values(), ids=TABLES)


def positions(rules, games=24, steps=60):
    """Of players who mostly play as `greedy`, and sometimes slip."""
    batch, greedy = Batch(rules, games, seed=1), make_agent("greedy", rules, 0)
    seen, masks = [], []
    for step in range(steps):
        seen.append(batch.observations.copy())
        masks.append(batch.action_masks.copy())
        batch.step(greedy.act(seen[-1], masks[-1]) if step % 3 else batch.random_actions())
    return np.concatenate(seen), np.concatenate(masks)


def plain_greedy(position):
    """The actions that the docs let `greedy` choose from."""
    legal = position.legal_actions

    def is_wild(card):
        return RANK_NAMES[card % 8] == position.rules.wild_rank

    for action in CATCH, MAU_MAU, MAU:
        if action in legal:
            return [action]
    if position.phase == "wish":
        suits = [card // 8 for card in position.hand if not is_wild(card)]
        return [WISH_C + max(range(position.rules.num_suits), key=suits.count)]
    cards = [action for action in legal if action < WISH_C]
    plain = [card for card in cards if not is_wild(card)]
    return plain or cards[:1] or [DRAW if DRAW in legal else PASS]


def test_greedy_learns_the_wild_rank_of_the_table_that_it_is_seated_at():
    rows, moved = positions("prsi"), make_agent(make_agent("greedy"), "prsi")
    expected = make_agent("greedy", "prsi").probabilities(*rows)
    assert np.array_equal(moved.probabilities(*rows), expected)


@each_table
def test_greedy_agrees_with_a_plain_model(rules):
    seen, masks = positions(rules)
    for *row, stated in zip(
        seen, masks, make_agent("greedy", rules).probabilities(seen, masks), strict=True
    ):
        options = plain_greedy(view(rules, *row))
        assert stated.nonzero()[0].tolist() == options
        assert (stated[options] == 1 / len(options)).all()


@each_table
def test_every_player_is_legal_even_on_observations_that_went_through_float16(rules):
    seen, masks = (part[::7] for part in positions(rules))
    firsts = "expert-v1", "champion-v1", "hoarder-v1", "search-v1@2"
    for name in "greedy", *firsts, "expert-v2", "champion-v2", "search-v2@2":
        for kind in np.float32, np.float16:
            actions = make_agent(name, rules, 0).act(seen.astype(kind), masks)
            assert masks[np.arange(len(masks)), actions].all(), name


@pytest.mark.parametrize("players", [2, 3, 4])
def test_both_experts_play_the_standard_game_alike(players):
    rows = positions(Rules(players), games=100)
    old, new = (make_agent(name, Rules(players)).act(*rows) for name in ("expert-v1", "expert-v2"))
    assert np.array_equal(old, new)


@pytest.mark.parametrize(("preset", "floor"), [("german", 0.67), ("prsi", 0.51)])
@pytest.mark.slow
def test_the_expert_beats_greedy_at_the_presets(preset, floor):
    (result,) = evaluate(["expert-v2"], ["greedy"], PRESETS[preset], matches=20_000, seed=11)
    assert result.ci95[0] > floor


def test_the_expert_plays_a_power_and_not_a_printed_rank():
    powers = Rules(nine_reverses=False, card_points=(1,) * 8)
    moved = replace(powers, wild_rank="Q", skip_rank="A")
    ranks = np.array([0, 7, 2, 3, 5, 4, 6, 1])  # Exchanges Jacks with Queens, and eights with Aces.
    cards = (8 * np.arange(4)[:, None] + ranks).ravel()
    seen, masks = positions(powers, games=60)
    other_seen, other_masks = seen.copy(), masks.copy()
    other_seen[:, :96] = seen[:, np.concatenate([cards, 32 + cards, 64 + cards])]
    other_masks[:, :32] = masks[:, cards]
    actions = make_agent("expert", powers).act(seen, masks)
    renamed = np.append(cards, np.arange(32, 41))[actions]
    agreeing = {
        name: (make_agent(name, moved).act(other_seen, other_masks) == renamed).mean()
        for name in ("expert-v1", "expert-v2")
    }
    assert agreeing["expert-v1"] < 0.9 < 0.97 < agreeing["expert-v2"]  # Ties go by the card's id.


@each_table
def test_relabelling_keeps_to_the_suits_of_the_deck(rules):
    seen, masks = positions(rules)
    features, orders = Encoding(rules.num_players, fields_for(rules))(seen, masks)
    suits = REAL_ACTIONS[orders, WISH_C:DRAW] - WISH_C
    assert (suits[:, rules.num_suits :] == np.arange(rules.num_suits, 4)).all()
    real_masks = np.take_along_axis(masks, REAL_ACTIONS[orders], axis=1)
    assert np.array_equal(features[:, :NUM_CHOICES], real_masks)


def test_a_network_reads_the_pending_skip_only_where_there_can_be_one():
    rules = Rules.preset("prsi", free_stocks=None, max_redeals=0)
    assert fields_for(rules) == (*fields_for(Rules.preset("timed")), "skip_pending")
    assert fields_for(Rules.preset("timed")) == shipped_network("champion-v1", Rules()).fields
    seen, masks = positions(rules)
    pending = Encoding(2, fields_for(rules))(seen, masks)[0][:, -1]
    facing = ~masks[:, DRAW].astype(bool) & masks[:, PASS].astype(bool)  # Nobody calls here.
    assert pending.any()
    assert np.array_equal(pending, facing)


@each_table
def test_an_agent_file_keeps_its_rules(rules):
    standard = shipped_network("champion-v1", rules)
    data = replace(standard, rules=rules).to_bytes()
    assert AgentFile.from_bytes(data, "file").rules == rules


def test_a_network_names_the_rules_that_it_was_not_trained_for():
    assert make_agent("champion-v1", Rules(3, auto_calls=True)).unfamiliar_rules == ()
    assert make_agent("search-v1", Rules(skip_rank="A")).unfamiliar_rules == ("skip_rank",)
    assert make_agent("hoarder", Rules.preset("timed", num_players=4)).unfamiliar_rules == (
        "num_players",
    )


@pytest.mark.parametrize(("name", "players"), [("champion-v1", 3), ("hoarder-v1", 2)])
def test_a_network_gives_the_hash_of_its_file(name, players):
    file = files("maumau_agents.players.baselines") / "weights" / f"{name}-{players}p.safetensors"
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    assert make_agent(name, Rules(players)).weights_sha256 == digest


def test_the_hash_of_a_released_network_is_what_the_release_gave():
    released = "869e68084847669a9518f4857d230f5a64316f26054b74efb33829b6500052d1"
    assert make_agent("search-v2", "timed").weights_sha256 == released
    for run in "run-v1", "run-v2":
        file = Path(__file__).parents[2] / "data" / run / "agent.safetensors"
        assert make_agent(file).weights_sha256 == hashlib.sha256(file.read_bytes()).hexdigest()


@pytest.mark.parametrize("player", ["champion", "search"])
@pytest.mark.parametrize(
    ("rules", "version"),
    [
        *((Rules(players), "v3") for players in (2, 3, 4)),
        (Rules(skip_rank="A", max_round_turns=200, max_redeals=0), "v3"),
        (Rules(free_stocks=None), "v2"),
        (Rules.preset("timed", num_players=3), "v2"),
        (Rules.preset("german", num_players=4, target_score=50), "v3"),
        *((PRESETS[name], "v3") for name in ("german", "prsi")),
        *((PRESETS[name], "v2") for name in ("timed", "tiny")),
    ],
)
def test_a_bare_name_is_the_newest_version_for_the_rules(player, rules, version):
    assert factory_for(player).under(rules).full_name == f"{player}-{version}"
    bare, full = make_agent(player, rules), make_agent(f"{player}-{version}", rules)
    assert bare.weights_sha256 == full.weights_sha256


def test_results_record_the_version_that_played():
    for rules, version in ("standard", "v3"), ("timed", "v2"):
        (result,) = evaluate(["search@1"], ["champion"], Rules.preset(rules, target_score=1), 2)
        assert result.agent_full_name == f"search-{version}@1"
        assert result.opponent_full_name == f"champion-{version}"


def test_the_ruling_alone_is_unfamiliar_only_to_those_that_play_to_the_clock():
    ruling = ("max_round_turns", "free_stocks", "max_redeals")
    for name in "champion-v2", "hoarder-v1":
        assert make_agent(name, "standard").unfamiliar_rules == ruling
        assert make_agent(name, "timed").unfamiliar_rules == ()
    for name, rules in ("champion-v1", None), ("champion-v2", Rules(3)), ("champion-v2", "prsi"):
        assert make_agent(name, rules).unfamiliar_rules == ()
