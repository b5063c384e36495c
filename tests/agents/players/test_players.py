"""The built-in players."""

import json
import subprocess
import sys
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from maumau_agents import evaluate, make_agent
from maumau_agents.players.baselines.search import belief_weights
from maumau_agents.players.driver import Driver
from maumau_env import (
    CATCH,
    MAU,
    MAU_MAU,
    OBSERVATION_SIZE,
    PASS,
    PRESETS,
    Batch,
    Game,
    Rules,
    action_name,
    view,
)
from refereed import deal, each_house

NAMES = ["random", "greedy", "expert", "champion", "search@4"]
DATA = Path(__file__).parents[2] / "data"
WEIGHTS = files("maumau_agents.players.baselines") / "weights"
PINNED = {
    key: moves
    for file in sorted(DATA.glob("players-v*.json"))
    for key, moves in json.loads(file.read_text()).items()
}
OLD_RULING = {"free_stocks": None, "max_redeals": 0, "max_round_turns": 200}
PINNED_TABLES = {
    **{f"{players} players": Rules(players, **OLD_RULING) for players in (2, 3, 4)},
    "house rules": Rules.preset(
        "timed", nine_reverses=False, jack_on_jack=False, play_after_debt=True
    ),
    **{f"{name} with its endgame": PRESETS[name] for name in ("standard", "german", "prsi")},
    **PRESETS,
    **{name: Rules.preset(name, **OLD_RULING) for name in ("standard", "german", "prsi")},
}


def choice(name, game, seed=0):
    seat, agent = game.current_player, make_agent(name, game.rules, seed)
    return action_name(agent.act(game.observe(seat)[None], game.action_mask(seat)[None])[0])


def slow_if_search(names):
    return [pytest.param(name, marks=[pytest.mark.slow] * ("search" in name)) for name in names]


@each_house
@pytest.mark.parametrize("name", slow_if_search(NAMES[1:]))
def test_plays_legally_and_misses_no_call_and_no_catch(name, rules):
    batch, agent = Batch(rules, num_games=24, seed=1), make_agent(name, rules, seed=1)
    sloppy = make_agent("greedy", rules, seed=1)
    for step in range(120):
        masks = batch.action_masks
        actions = agent.act(batch.observations, masks)
        assert masks[np.arange(len(batch)), actions].all()
        calling = masks[:, MAU] == 1
        assert (actions[calling] == np.where(masks[calling, MAU_MAU], MAU_MAU, MAU)).all()
        assert (actions[masks[:, CATCH] == 1] == CATCH).all()
        if step % 2:  # Somebody must stay silent, or there is nothing to catch.
            actions = np.where(calling, PASS, sloppy.act(batch.observations, masks))
        batch.step(actions)


@pytest.mark.parametrize("name", NAMES)
def test_takes_any_array_and_refuses_a_wrong_shape(name):
    batch, agent = Batch(num_games=6, seed=0), make_agent(name, seed=0)
    seen, masks = batch.observations, batch.action_masks
    actions = agent.act(np.asfortranarray(seen, np.float64), masks.astype(bool).tolist())
    assert masks[np.arange(6), actions].all()
    assert agent.act(seen[:0], masks[:0]).shape == (0,)
    assert agent.act(seen, 0 * masks).tolist() == [PASS] * 6
    with pytest.raises(ValueError, match=f"shape \\(n, {OBSERVATION_SIZE}\\)"):
        agent.act(seen[0], masks[0])
    with pytest.raises(ValueError, match="action_masks must have shape"):
        agent.act(seen, masks[:5])
    with pytest.raises(TypeError, match=r'give \["observation"\]'):
        agent.act([{"observation": seen[0], "action_mask": masks[0]}], masks[:1])


def test_random_is_uniform():
    game = deal("7C 8C JH 9D 9H", "KH QH AH KD QD", top="KC")
    rows = [np.tile(part, (8000, 1)) for part in (game.observe(0), game.action_mask(0))]
    actions, counts = np.unique(make_agent("random", seed=0).act(*rows), return_counts=True)
    assert actions.tolist() == game.legal_actions()
    assert np.abs(counts - 2000).max() < 150


def test_greedy_plays_any_card_but_a_jack_while_it_can():
    game = deal("7C KH JH 9D JC", "8H QH AH KD QD", top="KC")
    assert {choice("greedy", game, seed) for seed in range(20)} == {"7C", "KH"}


def test_greedy_plays_its_lowest_jack_and_wishes_its_longest_suit():
    game = deal("JS JH 9D 9S 7H", "8H QH AH KD QD", top="KC")
    assert choice("greedy", game) == "JH"
    assert choice("greedy", game.play("JH")) == "WISH_D"  # The Jack of spades does not count.


@pytest.mark.parametrize(
    ("name", "players", "floor"),
    [("expert", 2, 0.62), ("champion-v1", 2, 0.77), ("champion", 3, 0.44), ("champion", 4, 0.29)],
)
@pytest.mark.slow
def test_strength_against_greedy(name, players, floor):
    (result,) = evaluate([name], ["greedy"], Rules(num_players=players), matches=2400, seed=11)
    assert result.win_rate > floor


@pytest.mark.parametrize(
    ("name", "opponent", "table", "floor"),
    [
        ("hoarder", "champion-v1", "timed", 0.75),
        ("champion", "champion-v1", "timed", 0.72),
        ("champion", "hoarder", "timed", 0.9),
        ("champion", "greedy", "timed", 0.82),
        ("champion", "champion-v1", "standard", 0.59),
        ("champion", "greedy", "standard", 0.82),
        ("champion", "greedy", "german", 0.7),
        ("champion", "greedy", "prsi", 0.55),
    ],
)
@pytest.mark.slow
def test_strength_with_two_players(name, opponent, table, floor):
    assert evaluate([name], [opponent], table, matches=400, seed=11)[0].win_rate > floor


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("preset", ["standard", "german", "prsi", "timed"])
def test_the_champion_has_a_network_for_each_of_its_tables(preset, players):
    for name in "champion", "search":
        assert make_agent(name, Rules.preset(preset, num_players=players)).unfamiliar_rules == ()


def moves_of(name, rules):
    game = Game(rules, seed=rules.num_players)
    agent = make_agent(name, game.rules, seed=5)
    while len(game.history) < 100 and not game.is_over:
        seat = game.current_player
        game.step(agent.act(game.observe(seat)[None], game.action_mask(seat)[None])[0])
    return " ".join(map(action_name, game.history))


@pytest.mark.parametrize("key", slow_if_search(PINNED))
def test_a_released_player_never_changes(key):
    name, table = key.split(", ")
    assert moves_of(name, PINNED_TABLES[table]) == PINNED[key]


def test_search_sees_a_way_out_and_takes_it():
    game = deal("8C 9C", "KH QH", top="KC")
    assert choice("search", game) == "8C"


def under_way(player):
    """Positions ten moves in: at a deal, a champion is seldom in doubt."""
    batch = Batch("timed", num_games=200, seed=2)
    for _ in range(10):
        batch.step(player.act(batch.observations, batch.action_masks))
    return batch.observations.copy(), batch.action_masks.copy()


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_search_sometimes_overrules_the_champion(version):
    champion = make_agent(f"champion-{version}", "timed", seed=0)
    rows = under_way(champion)
    favourites = champion.probabilities(*rows).argmax(axis=1)
    search = make_agent(f"search-{version}@32", "timed", seed=0)
    assert 0 < (search.act(*rows) != favourites).mean() < 0.3


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_search_repeats_itself_after_seed(version):
    rows, search = (
        under_way(make_agent("greedy", seed=0)),
        make_agent(f"search-{version}@8", "timed"),
    )
    answers = []
    for seed in (1, 1, 2):
        search.seed(seed)
        answers.append(search.act(*rows).tolist())
    assert answers[0] == answers[1] != answers[2]


def test_search_stops_sampling_where_a_move_is_clearly_the_best():
    rows, tried = under_way(make_agent("champion-v3", seed=0)), []
    search = make_agent("search-v3", "timed", seed=0)
    look_ahead = search._look_ahead
    search._look_ahead = lambda games, moves: tried.append(len(games)) or look_ahead(games, moves)
    early, fewer = search.act(*rows), sum(tried)
    search.tuning = search.tuning._replace(passes=1)
    assert (search.act(*rows) == early).mean() > 0.9
    assert fewer < 0.6 * (sum(tried) - fewer)


def test_search_expects_few_cards_of_a_declined_suit():
    game = deal("7D 8D 9H 9S QD", "KH QH AH KS QS", top="KC", stock="7S").play("DRAW PASS")
    search, seen = make_agent("search-v1", seed=0), game.observe(1)[None]
    weights = belief_weights(search.agent, game.rules, seen, game.action_mask(1)[None])
    worlds = Batch.from_observations(None, seen.repeat(500, 0), 0, weights=weights.repeat(500, 0))
    uniform = Batch.from_observations(None, seen.repeat(500, 0), seed=0)

    def clubs(batch):
        return np.mean([sum(card < 8 for card in batch.game(i).hands[1]) for i in range(500)])

    assert view(None, worlds.observations[0], worlds.action_masks[0]) == game.sees(1)
    assert clubs(worlds) < 0.7 * clubs(uniform)


@pytest.mark.parametrize("name", ["search@0", "search@99999"])
def test_an_effort_past_the_limits_is_refused(name):
    with pytest.raises(ValueError, match="effort of search"):
        make_agent(name)


def test_a_released_network_never_changes():
    digests = {file.stem: sha256(file.read_bytes()).hexdigest() for file in WEIGHTS.iterdir()}
    assert digests == json.loads((DATA / "weights.json").read_text())


@pytest.mark.parametrize("names", [("champion-v2", "hoarder-v1"), ("champion-v3",)])
def test_the_new_networks_of_a_release_fit_in_ten_megabytes(names):
    later = [file for file in WEIGHTS.iterdir() if file.name.startswith(names)]
    assert 0 < sum(file.stat().st_size for file in later) < 10_000_000


@pytest.mark.slow
def test_champion_and_search_run_without_torch():
    program = (
        "import sys; sys.modules['torch'] = None\n"
        "from maumau_agents import evaluate\n"
        "print(evaluate(['champion', 'search@2'], matches=2)[1].matches)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "2\n", done.stderr


@pytest.mark.parametrize("name", NAMES)
def test_a_driver_gets_the_moves_of_act_and_leaves_the_arrays(name):
    batch, rows = Batch(num_games=20, seed=0), np.arange(20)
    driver, other = Driver(make_agent(name, seed=2), batch.rules), make_agent(name, seed=2)
    assert driver.player is driver.agent
    for _ in range(12):
        arrays = batch.observations.copy(), batch.action_masks.copy()
        assert driver.act(rows, 0, *arrays).tolist() == other.act(*arrays).tolist()
        assert all(map(np.array_equal, arrays, (batch.observations, batch.action_masks)))
        batch.step(batch.random_actions())


def test_an_act_of_the_users_own_is_not_passed_by():
    class Changed(type(make_agent("expert"))):
        def act(self, observations, action_masks):
            return np.full(len(observations), 40)

    patched, batch = make_agent("expert"), Batch(num_games=1, seed=0)
    patched.act = Changed(Rules(), 0).act
    for agent in patched, Changed(Rules(), 0):
        driver = Driver(agent, Rules())
        assert driver.act(np.arange(1), 0, batch.observations, batch.action_masks) == [40]
        assert driver.skip == "forced"


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("name", NAMES)
def test_an_observation_that_is_not_finite_is_refused(name, value):
    batch = Batch(num_games=3, seed=0)
    seen = batch.observations.copy()
    seen[2, 40] = value
    with pytest.raises(ValueError, match=rf"observations\[2, 40\] is {value}"):
        make_agent(name).act(seen, batch.action_masks)
