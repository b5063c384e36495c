"""The OpenSpiel game. `random_sim_test` checks neither leaks nor recall, so these do."""

import copy
import pickle
import random
from collections import Counter, defaultdict
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import generate_playthrough
from open_spiel.python.observation import make_observation
from scipy.stats import chisquare

import maumau_env.openspiel  # noqa: F401
from maumau_env import DRAW, PASS, PRESETS, Game, IllegalAction, Rules, format_rule
from mirrored import mirrored
from refereed import ids, some_rules


def load(rules):
    fields = {k: v if isinstance(v, int) else format_rule(v) for k, v in asdict(rules).items()}
    return pyspiel.load_game("maumau", fields | {"free_stocks": rules.free_stocks or 0})


def play(state, choices):
    for choice in choices:
        state.apply_action(choice)
    return state


def knowledge(state, seat):
    return (
        state.information_state_string(seat),
        state.observation_string(seat),
        np.float32(state.information_state_tensor(seat)).tobytes(),
    )


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.slow
def test_random_sim_test_passes(preset):
    game = pyspiel.load_game("maumau", {"preset": preset})
    assert game.rules == PRESETS[preset]
    pyspiel.random_sim_test(game, 1 if game.rules.hand_size > 2 else 20, True, False)


@pytest.mark.slow
def test_random_sim_test_passes_with_more_seats():
    for players in (3, 4):
        game = load(Rules(players, target_score=60, max_round_turns=12))
        pyspiel.random_sim_test(game, 2, True, False)


def test_states_follow_a_seeded_match_at_any_table():
    for seed, rules in enumerate(some_rules(20, seed=1)):
        state = (spiel := load(rules)).new_initial_state()
        for game, choices in mirrored(rules, seed):
            assert play(state, choices).legal_actions() == game.legal_actions()
            for seat in range(rules.num_players):
                assert (state.observation_tensor(seat) == game.observe(seat)).all()
                recall = game.recall(seat, spiel.max_events + 1)
                assert recall[0] == 0 and state.events(seat) == recall[recall > 0].tolist()
        assert state.is_terminal() == game.is_over
        assert np.allclose(state.returns(), game.round_rewards("win"))


# Parameters


def test_every_parameter_survives_the_game_string():
    for rules in (*some_rules(40), Rules(wild_rank=10, skip_rank=None, again_rank=8)):
        game = load(rules)
        assert game.rules == pyspiel.load_game(str(game)).rules == rules
        assert pickle.loads(pickle.dumps(game)).rules == rules


@pytest.mark.parametrize("preset", ["german", "prsi", "tiny"])
def test_a_field_goes_on_top_of_a_preset_even_at_its_default_value(preset):
    for name in PRESETS[preset].changes():
        value = getattr(Rules(), name)
        try:
            expected = Rules.preset(preset, **{name: value})
        except ValueError:
            continue
        game = pyspiel.load_game(f"maumau(preset={preset},{name}={spelled(value)})")
        assert game.rules == pyspiel.load_game(str(game)).rules == expected


def spelled(value):
    return "eight" if value == "8" else format_rule(value)


def test_bad_parameters_and_choices_are_refused():
    with pytest.raises(ValueError, match="tinny"):
        pyspiel.load_game("maumau", {"preset": "tinny"})
    state = pyspiel.load_game("maumau(preset=tiny)").new_initial_state()
    with pytest.raises(ValueError, match="Chance can give"):
        state.apply_action(1)
    with pytest.raises(IllegalAction, match="JC"):
        play(state, ids("7C JC 7D JD KC JC"))
    assert state.history() == ids("7C JC 7D JD KC")
    public = pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.NONE)
    assert make_observation(state.get_game(), public) is None


def test_the_number_of_seats_may_be_called_players():
    assert pyspiel.load_game("maumau(players=3)").rules == Rules(3)
    assert pyspiel.load_game("maumau(preset=prsi,players=4,num_players=4)").num_players() == 4
    with pytest.raises(ValueError, match="one parameter"):
        pyspiel.load_game("maumau(players=3,num_players=4)")


def test_openspiel_writes_a_playthrough():
    assert "Returns() = " in generate_playthrough.playthrough("maumau(preset=tiny)", None, seed=1)


def test_a_state_that_the_first_release_serialized_goes_on():
    stored = (Path(__file__).parents[1] / "data" / "openspiel-state-v1.txt").read_text()
    game, state = pyspiel.deserialize_game_and_state(stored)
    assert game.rules == Rules.preset("small", target_score=50)
    assert state.child(*ids("8C")).legal_actions() == [*ids("8C"), PASS]


def test_a_rebuilt_state_has_no_more_redeals_left_than_the_match():
    rules = Rules(target_score=1, max_round_turns=1, play_drawn=False, max_redeals=2)
    spiel, game = load(rules), Game(rules, 0)
    assert spiel.max_game_length() == 3 * load(replace(rules, max_redeals=0)).max_game_length()
    game.step(DRAW)
    game.step(DRAW)
    seat = game.current_player
    state = spiel.state_from_recall(game.observe(seat), game.recall(seat, spiel.max_events), 0)
    for twin in (state, state.clone(), state.resample_from_infostate(0, lambda: 0.5)):
        twin.apply_action(DRAW)
        assert twin.child(twin.chance_outcomes()[0][0]).is_terminal()


def test_copies_go_on_by_themselves():
    game = pyspiel.load_game("maumau(preset=small,target_score=50)")
    state = play(game.new_initial_state(), [*ids("7C JC 7D JD KC"), DRAW])
    stored = pyspiel.serialize_game_and_state(game, state)
    copies = [
        state.clone(),
        copy.copy(state),
        copy.deepcopy(state),
        pickle.loads(pickle.dumps(state)),
    ]
    for twin in (*copies, pyspiel.deserialize_game_and_state(stored)[1]):
        twin.apply_action(*ids("8C"))
        assert twin.legal_actions() == [*ids("8C"), PASS] and state.is_chance_node()
        assert knowledge(twin, 0) == knowledge(state.child(*ids("8C")), 0)


# What a seat knows


@pytest.mark.parametrize(
    "fields",
    [
        {"max_round_turns": 3},
        {"max_round_turns": 2, "mau_calls": True, "auto_calls": True},
        {"max_round_turns": 2, "mau_calls": True, "start_card_acts": True},
    ],
)
@pytest.mark.slow
def test_information_states_are_exactly_what_a_seat_has_seen(fields):
    """Equal sights give equal information states, so none leaks; different ones never share one."""
    rules, found = Rules.preset("tiny", **fields), defaultdict(set)
    root = load(rules).new_initial_state()

    def visit(state, game, sights):
        sights = [(*sight, game.observe(seat).tobytes()) for seat, sight in enumerate(sights)]
        for seat, sight in enumerate(sights):
            found[sight].add(knowledge(state, seat))
        for action in game.legal_actions():
            child, twin = state.child(action), game.copy()
            twin.step(action)
            taken = [
                c for h, old in zip(twin.hands, game.hands, strict=True) for c in h if c not in old
            ]
            taken.sort(key=lambda card: card not in game.stock)
            if len(taken) < 2 or game.stock:  # So that the order of the cards is known.
                visit(play(child, taken), twin, [(*sight, action) for sight in sights])

    for seed in range(60):
        deck = random.Random(seed).sample(rules.cards, 6)
        visit(play(root.clone(), deck[:5]), Game(rules, seed, 1, deck), [(0,), (1,)])
    assert all(len(states) == 1 for states in found.values())
    strings, _, tensors = zip(*(states.pop() for states in found.values()), strict=True)
    assert len(set(strings)) == len(set(tensors)) == len(found) > 300


def test_the_string_recalls_earlier_rounds_and_shows_no_unseen_card_in_them():
    def story(seat, first_deal, drawn):
        state = load(
            Rules(hand_size=2, max_round_turns=1, play_drawn=False, max_redeals=0)
        ).new_initial_state()
        play(state, [*ids(first_deal), DRAW, *ids(drawn), *ids("7C JC 7D JD KC")])
        return state.information_state_string(seat)

    assert story(0, "KH 7H KS 8H AC", "QS") == story(0, "KH 7S KS 8S AC", "QS")
    assert story(1, "KH 7H KS 8H AC", "QS") == story(1, "KD 7H AS 8H AC", "QD")
    assert story(0, "KH 7H KS 8H AC", "QS") != story(0, "KH 7H KS 8H AC", "QD")
    assert story(1, "KH 7H KS 8H AC", "QS") != story(1, "KH 7S KS 8S AC", "QS")
    assert story(1, "KH 7H KS 8H AC", "QS") != story(1, "KH 7H KS 8H AC", "JS")  # By the score.


# Resampling


@pytest.mark.slow
def test_a_resampled_state_looks_the_same_and_owes_nothing_to_the_true_cards():
    changed = 0
    for seed, rules in enumerate(some_rules(30, seed=2)):
        coin, state = random.Random(seed), load(rules).new_initial_state()
        for _ in range(4):
            for _ in range(coin.randrange(40)):
                play(state, coin.sample(state.legal_actions(), not state.is_terminal()))
            seat = coin.randrange(rules.num_players)
            other = state.resample_from_infostate(seat, coin.random)
            assert knowledge(other, seat) == knowledge(state, seat)
            assert other.current_player() == state.current_player()
            changed += other.history() != state.history()
            again = [twin.resample_from_infostate(seat, lambda: 0.5) for twin in (state, other)]
            assert again[0].history() == again[1].history()
    assert changed > 60


@pytest.mark.parametrize(
    ("fields", "choices"),
    [
        ({}, "KC ?8C 7D ?JD KD DRAW JC PASS DRAW ?8D PASS DRAW 7C PASS 8D"),
        ({"free_draw": False, "num_suits": 3}, "7D ?7C KD ?8C 8D KD DRAW ?8H"),
        ({"num_players": 3}, "7C ?KC ?8C 7D ?JD ?8D KD 7D DRAW ?JC KD"),
    ],
)
def test_resampling_gives_every_fitting_history_equally_often(fields, choices):
    """A question mark stands before each card that seat 0 does not see."""
    root = load(Rules.preset("small", **fields)).new_initial_state()
    fitting = [root]
    for word in choices.split():
        fitting = [
            state.child(choice)
            for state in fitting
            for choice in state.legal_actions()
            if word[0] == "?" or [choice] == ids(word)
        ]
    state, coin = play(root.clone(), ids(choices.replace("?", ""))), random.Random(0)
    draws = 8 * len(fitting)
    counts = Counter(str(state.resample_from_infostate(0, coin.random)) for _ in range(draws))
    assert set(counts) == set(map(str, fitting)) and len(fitting) > 3
    assert chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.slow
def test_a_state_is_rebuilt_from_what_a_seat_of_a_seeded_game_has_seen():
    for seed, rules in enumerate(some_rules(25, seed=3)):
        spiel, coin = load(rules), random.Random(seed)
        game = Game(rules, seed)
        while not game.is_over and len(game.history) < 200:
            if coin.random() < 0.04:
                seat = game.current_player
                obs, history = game.observe(seat), game.recall(seat, spiel.max_events)
                state = spiel.state_from_recall(obs, history, seed)
                assert (state.observation_tensor() == obs).all()
                assert state.legal_actions() == game.legal_actions()
            game.step(coin.choice(game.legal_actions()))


def test_no_state_is_rebuilt_from_another_game_or_a_cut_history():
    spiel, game = pyspiel.load_game("maumau(preset=tiny)"), Game("small", seed=1)
    for length in (2, 30):
        with pytest.raises(ValueError, match=r"maumau\(preset=tiny\)|No round"):
            spiel.state_from_recall(game.observe(0), game.recall(0, length))
