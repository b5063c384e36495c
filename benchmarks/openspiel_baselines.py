"""OpenSpiel's own NFSP and outcome-sampling MCCFR, as they are, for `RunWriter`.

Each is a generator that trains up to each of the `stops` in turn, and never past it. There it
yields its steps and its agent. A step is a move with a choice, as for our learner.

The exact best response asks about five million information states, which would take `as_agent` an
hour. So these agents read the average policy for a whole batch at once.
"""

import numpy as np
import torch
from open_spiel.python import rl_environment
from open_spiel.python.algorithms.mccfr import AVG_POLICY_INDEX
from open_spiel.python.algorithms.outcome_sampling_mccfr import OutcomeSamplingSolver
from open_spiel.python.pytorch.nfsp import NFSP

from maumau_agents._util.seeds import fork_rng
from maumau_agents.players.player import sample
from maumau_env import NUM_CARDS, NUM_EVENTS, PRESETS, format_rule
from maumau_env.events import TURNED_UP
from maumau_env.openspiel import MauMauGame

ROWS = 8192  # At a time.


class AverageAgent:
    """`weigh` gives each action's weight. It is a function, so the agent's copies share it."""

    def __init__(self, game, learner, weigh):
        self.history = game.max_events
        self.weigh = lambda *rows: weigh(game, learner, *rows)
        self.seed(0)

    def seed(self, seed):
        self.rng = np.random.default_rng(seed)

    def probabilities(self, observations, action_masks, histories):
        parts = (slice(start, start + ROWS) for start in range(0, len(histories), ROWS))
        weights = np.vstack(
            [self.weigh(observations[p], action_masks[p], histories[p]) for p in parts]
        )
        return weights / weights.sum(axis=1, keepdims=True)

    def act(self, observations, action_masks, histories):
        return sample(self.probabilities(observations, action_masks, histories), self.rng)


def game_of(rules):
    changes = rules.changes(PRESETS["tiny"])
    return MauMauGame({"preset": "tiny"} | {key: format_rule(changes[key]) for key in changes})


class CountingSolver(OutcomeSamplingSolver):
    def __init__(self, game):
        super().__init__(game)
        self.steps, self.averages = 0, {}  # By a seat's history, as our agents are given it.

    def _episode(self, state, *arguments, **named):
        if state.is_player_node() and (options := len(state.legal_actions())) > 1:
            self.steps += 1
            events = np.array(state.events(state.current_player()), np.int16)
            history = np.pad(events, (self._game.max_events - len(events), 0))
            entry = self._lookup_infostate_info(state.information_state_string(), options)
            self.averages[history.tobytes()] = entry[AVG_POLICY_INDEX]
        return super()._episode(state, *arguments, **named)


def table_weights(game, solver, observations, masks, histories):
    """Where the solver has never been, its policy is uniform."""
    weights = masks.astype(np.float64)
    for row, history in enumerate(histories.astype(np.int16)):
        if (average := solver.averages.get(history.tobytes())) is not None:
            weights[row, masks[row] != 0] = average
    return weights


@torch.no_grad()
def network_weights(game, learners, observations, masks, histories):
    """Each seat's average network, on what `information_state_tensor` would be."""
    players, bits = game.num_players(), np.arange((NUM_EVENTS - 1).bit_length(), dtype=np.int16)
    events = np.take_along_axis(histories, np.argsort(histories == 0, axis=1, kind="stable"), 1)
    seats = players - 1 - (events[:, game.rules.hand_size] - TURNED_UP) // NUM_CARDS
    binary = (events[..., np.newaxis] >> bits & 1).reshape(len(events), -1)
    tensors = np.hstack([np.eye(players)[seats], observations, binary], dtype=np.float32)
    logits = np.empty(masks.shape)
    for seat, learner in learners.items():
        logits[seats == seat] = learner._avg_network(
            torch.as_tensor(tensors[seats == seat])
        ).numpy()
    return torch.as_tensor(np.where(masks, logits, -np.inf)).softmax(1).numpy()


def mccfr(rules, stops, seed):
    game = game_of(rules)
    solver = CountingSolver(game)
    with fork_rng(seed):
        for stop in stops:
            while solver.steps + game.num_players() * game.max_game_length() <= stop:
                solver.iteration()
            yield solver.steps, AverageAgent(game, solver, table_weights)


def nfsp(rules, stops, seed, learning_rate, anticipatory):
    game, steps = game_of(rules), 0
    chance = rl_environment.ChanceEventSampler(seed)
    env = rl_environment.Environment(game, chance_event_sampler=chance)
    with fork_rng(seed):
        learners = {
            seat: NFSP(
                seat,
                game.information_state_tensor_size(),
                game.num_distinct_actions(),
                hidden_layers_sizes=[128],
                reservoir_buffer_capacity=200_000,
                replay_buffer_capacity=50_000,
                anticipatory_param=anticipatory,
                rl_learning_rate=learning_rate,
                sl_learning_rate=learning_rate,
                optimizer_str="adam",
                epsilon_start=0.06,
                epsilon_end=0.001,
                seed=10 * seed + 5 * seat,  # It also uses the next two numbers.
            )
            for seat in range(game.num_players())
        }
        for stop in stops:
            while steps + game.max_game_length() <= stop:
                steps += _play_match(env, learners)
            yield steps, AverageAgent(game, learners, network_weights)


def _play_match(env, learners):
    now, choices = env.reset(), 0
    while not now.last():
        seat = now.current_player()
        choices += len(now.observations["legal_actions"][seat]) > 1
        now = env.step([learners[seat].step(now).action])
    for learner in learners.values():
        learner.step(now)
    return choices


# For each method: the steps that it makes in about four minutes, and its settings.
METHODS = {
    "nfsp": (nfsp, 150_000, {"learning_rate": 0.001, "anticipatory": 0.1}),
    "mccfr": (mccfr, 500_000, {}),
}
