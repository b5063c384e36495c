"""The play loop, against plain loops over `Game`."""

import copy
import pickle

import numpy as np
import pytest

from maumau_agents.play_loop import CALLER, PlayLoop
from maumau_agents.players.driver import Driver
from maumau_env import CATCH, MAU, MAU_MAU, Batch, Game, IllegalAction, Rules

RULES = Rules(num_players=3, target_score=80)
SEEDS = range(20)


class Picker:
    """Takes the legal action at a fixed place in their list, and notes what it is asked."""

    def __init__(self, place=0):
        self.place, self.asked = place, []

    def pick(self, mask):
        legal = np.flatnonzero(mask)
        return legal[self.place % len(legal)] if len(legal) else -1

    def act(self, observations, action_masks):
        self.asked += zip(map(bytes, observations), map(bytes, action_masks), strict=True)
        return np.array([self.pick(mask) for mask in action_masks])


class Reader(Picker):
    def __init__(self, history):
        self.history = history

    def act(self, observations, action_masks, histories):
        raise AssertionError("It should have been refused.")


def by_rule(legal, skip):
    if skip == "routine" and legal[-1] in (MAU, MAU_MAU, CATCH):
        return legal[-1]
    return legal[0] if skip != "nothing" and len(legal) == 1 else None


def plainly(game, pickers, skips, one_round=False):
    """Plays the game out, and returns who made each move."""
    movers = []
    while not game.is_over and not (one_round and game.rounds_played):
        movers.append(seat := game.current_player)
        action = by_rule(game.legal_actions(), skips[seat])
        if action is None:
            action = pickers[seat].act([game.observe(seat)], [game.action_mask(seat)])[0]
        game.step(action)
    return movers


def play_out(loop, caller):
    loop.run()
    while (waiting := loop.waiting).any():
        actions = np.full(len(waiting), -1)
        actions[waiting] = caller.act(
            loop.batch.observations[waiting], loop.batch.action_masks[waiting]
        )
        loop.step(actions)


@pytest.mark.parametrize("skip", ["nothing", "forced", "routine"])
@pytest.mark.parametrize(
    ("lockstep", "stepwise", "one_round"),
    [(False, False, False), (True, False, True), (True, True, False), (False, True, True)],
)
def test_everyone_is_asked_what_a_plain_loop_asks(skip, lockstep, stepwise, one_round):
    ours, plain = ([Picker(place) for place in (0, 2, 0)] for _ in range(2))
    seating = np.array([np.roll([0, 1, CALLER], seed) for seed in SEEDS])
    heard = [[] for _ in SEEDS]

    def listen(rows, movers, actions):
        for row, *move in zip(rows, movers, actions, strict=True):
            heard[row].append(tuple(move))

    options = {"skip": skip, "lockstep": lockstep, "one_round": one_round, "record": True}
    loop = PlayLoop(
        Batch(RULES, seeds=SEEDS),
        ours[:2],
        seating,
        on_step=listen if stepwise else None,
        **options,
    )
    play_out(loop, ours[CALLER])
    for seed, seats in enumerate(seating):
        game, skips = Game(RULES, seed), [skip if seat == CALLER else "forced" for seat in seats]
        movers = plainly(game, [plain[seat] for seat in seats], skips, one_round)
        assert loop.moves(seed) == list(game.history)
        assert loop.rounds[seed] == game.rounds_played
        assert heard[seed] == (list(zip(movers, game.history, strict=True)) if stepwise else [])
    assert [sorted(picker.asked) for picker in ours] == [sorted(picker.asked) for picker in plain]


def test_runs_of_forced_moves_and_matches_may_be_of_any_length():
    rules = Rules(target_score=400, max_round_turns=500)
    loop = PlayLoop(Batch(rules, seeds=[1, 2]), [Picker(-1)], 0, record=True)
    loop.run()
    for row, seed in enumerate([1, 2]):
        plainly(game := Game(rules, seed), [Picker(-1)] * 2, ["forced"] * 2)
        assert loop.moves(row) == list(game.history) and len(game.history) > 1000


def test_an_outcome_pays_every_round_and_tells_of_the_first():
    rules = Rules(num_players=4, max_round_turns=1, target_score=300, max_redeals=2)
    batch = Batch(rules, seeds=SEEDS, reward="points")
    loop, several = PlayLoop(batch, [Picker()], [CALLER, 0, 0, 0], record=True), 0
    loop.step(np.zeros(len(batch), int), active=np.zeros(len(batch), bool))
    while loop.waiting.any():
        games = [batch.game(row) for row in SEEDS]
        made = [len(loop.moves(row)) for row in SEEDS]
        outcome = loop.step(batch.action_masks.argmax(axis=1))
        for row, game in enumerate(games):
            paid, was_over = [], game.is_over
            for action in loop.moves(row)[made[row] :]:
                rounds = game.rounds_played
                game.step(action)
                if game.rounds_played > rounds:
                    paid.append(game.round_rewards("points"))
            first = paid[0] if paid else np.zeros(4)
            assert np.allclose(outcome.rewards[row], sum(paid), atol=1e-6)
            assert np.array_equal(outcome.round_points[row], np.rint(150 * first))
            assert outcome.round_winners[row] == (first.argmax() if first.any() else -1)
            assert outcome.round_ended[row] == bool(paid)
            assert outcome.winners[row] == (game.winner if game.is_over and not was_over else -1)
            several += len(paid) > 1
    assert several


def test_a_batch_that_renews_is_reseated_and_always_waits():
    def reseat(rows):
        assert batch.finished[rows].all()
        ended.extend(batch.seeds[rows].tolist())
        return [1, CALLER, 1]

    batch, ended, late = Batch(RULES, 8, seed=0), [], Picker(1)
    loop = PlayLoop(batch, ["greedy", late], [CALLER, 0, 0], seed=0, reseat=reseat)
    loop.run()
    for _ in range(150):
        assert loop.waiting.all()
        assert (loop.seating[np.arange(8), batch.current_players] == CALLER).all()
        loop.step(batch.action_masks.argmax(axis=1))
    assert late.asked and len(set(ended)) == len(ended) > 8


def test_in_lockstep_an_agent_is_asked_in_the_groups_of_a_plain_batch():
    class Grouping(Picker):
        def act(self, observations, action_masks):
            groups.append(observations.tobytes())
            return super().act(observations, action_masks)

    groups, expected, batch = [], [], Batch(RULES, seeds=SEEDS)
    PlayLoop(copy.copy(batch), [Grouping()] * 3, range(3), lockstep=True).run()
    while not batch.finished.all():
        for seat in range(3):
            asked = (batch.current_players == seat) & (batch.action_masks.sum(axis=1) > 1)
            expected += [batch.observations[asked].tobytes()] if asked.any() else []
        batch.step(batch.action_masks.argmax(axis=1))
    assert groups == expected


def test_a_driver_may_stop_rows_instead_of_answering():
    class Quitter(Driver):
        def act(self, rows, *rest):
            loop.stop(rows[rows % 2 == 1])
            return np.where(rows % 2, -1, super().act(rows, *rest))

    loop = PlayLoop(Batch(RULES, seeds=SEEDS), [Quitter(Picker(), RULES)], 0)
    loop.run()
    assert loop.batch.finished.tolist() == [True, False] * 10


def test_play_moves_for_any_seat_and_a_replacement_takes_over():
    first, second, game = Picker(), Picker(), Game(Rules(num_players=3, target_score=500), 4)
    loop = PlayLoop(Batch.from_games([game]), [first], 0, on_step=lambda *_: None, record=True)
    plainly(game, [Picker(1)] * 3, ["forced"] * 3, one_round=True)
    for action in game.history:
        loop.play([action])
    assert loop.moves(0) == list(game.history)
    loop.replace(0, second)
    loop.run()
    assert second.asked and not first.asked


def test_a_bot_may_use_our_words_for_things_of_its_own():
    class Stacker:
        history, watches = 4, 0

        def initial_state(self, rows):
            return np.zeros((rows, self.history), np.int64)

        def act(self, observations, action_masks, histories):
            return action_masks.argmax(axis=1), histories

        def watch(self, seats, actions, histories):
            self.watches += len(actions)
            return np.column_stack([histories[:, 1:], actions])

    bot = Stacker()
    loop = PlayLoop(Batch(RULES, seeds=[0]), [bot, "greedy"], [0, 1, 1], seed=0, record=True)
    loop.run()
    assert bot.watches == len(loop.moves(0)) > 0


def test_a_pickle_that_lends_its_arrays_read_only_plays_on():
    loop, lent = PlayLoop(Batch(RULES, seeds=SEEDS), ["greedy"], 0, seed=0, record=True), []
    data = pickle.dumps(loop, protocol=5, buffer_callback=lent.append)
    buffers = [bytes(buffer) for buffer in lent]
    kept = [bytearray(buffer) for buffer in buffers]
    twin = pickle.loads(data, buffers=buffers)
    loop.run(), twin.run()
    assert twin.moves(0) == loop.moves(0) and twin.batch.finished.all()
    assert buffers == kept


def test_an_illegal_action_names_its_game_and_nothing_moves():
    loop = PlayLoop(Batch(RULES, seeds=SEEDS))
    loop.run()
    before, actions = loop.batch.states(), loop.batch.action_masks.argmax(axis=1)
    actions[7] = CATCH
    with pytest.raises(IllegalAction, match="Game 7: CATCH"):
        loop.step(actions)
    assert np.array_equal(loop.batch.states(), before)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"seating": [CALLER, 0, 1]}, "indices of the 1 agents"),
        ({"seating": [CALLER, 0]}, r"shape \(3,\) or \(4, 3\)"),
        ({"seating": 0.5}, "must be integers"),
        ({"seating": 0}, "renew=False"),
        ({"skip": True}, "skip must be"),
        ({"rng_keys": [1]}, "4 games need as many"),
        ({"agents": "greedy"}, "must be a list"),
        ({"agents": Picker()}, "must be a list"),
        ({"agents": [Reader(-1)]}, "history must be from 0"),
        ({"agents": [Reader(4.0)]}, "history must be an integer"),
        ({"reseat": [CALLER, 0, 0]}, "reseat must be a function"),
    ],
)
def test_a_bad_argument_is_named(arguments, words):
    with pytest.raises((ValueError, TypeError, IndexError), match=words):
        PlayLoop(Batch(RULES, 4), **{"agents": ["greedy"], **arguments})
