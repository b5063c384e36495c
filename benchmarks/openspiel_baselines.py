"""OpenSpiel's own NFSP and outcome-sampling MCCFR, as they are, for `RunWriter`.

Each is a generator that trains up to each of the `stops` in turn, and never past it. There it
yields its steps and its agent. A step is a move with a choice, as for our learner.
"""

from contextlib import ExitStack
from itertools import product

from open_spiel.python import rl_environment
from open_spiel.python.algorithms.outcome_sampling_mccfr import OutcomeSamplingSolver
from open_spiel.python.pytorch import nfsp as openspiel_nfsp
from open_spiel.python.rl_agent_policy import JointRLAgentPolicy

from maumau_agents._util.seeds import fork_rng
from maumau_agents.openspiel import as_agent
from maumau_env import PRESETS, format_rule
from maumau_env.openspiel import MauMauGame


def game_of(rules):
    changes = rules.changes(PRESETS["tiny"])
    return MauMauGame({"preset": "tiny"} | {key: format_rule(changes[key]) for key in changes})


class CountingSolver(OutcomeSamplingSolver):
    steps = 0

    def _episode(self, state, *arguments, **named):
        self.steps += state.is_player_node() and len(state.legal_actions()) > 1
        return super()._episode(state, *arguments, **named)


def mccfr(rules, stops, seed, exploration):
    game = game_of(rules)
    solver = CountingSolver(game)
    solver._expl = exploration  # Its constructor takes none.
    with fork_rng(seed):
        for stop in stops:
            while solver.steps + game.num_players() * game.max_game_length() <= stop:
                solver.iteration()
            yield solver.steps, as_agent(game, solver.average_policy())


def nfsp(rules, stops, seed, learning_rate, anticipatory):
    game, steps = game_of(rules), 0
    chance = rl_environment.ChanceEventSampler(seed)
    env = rl_environment.Environment(game, chance_event_sampler=chance)
    with fork_rng(seed):
        learners = {
            seat: openspiel_nfsp.NFSP(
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
            with ExitStack() as stack:
                for learner in learners.values():
                    stack.enter_context(learner.temp_mode_as(openspiel_nfsp.MODE.AVERAGE_POLICY))
                policy = JointRLAgentPolicy(game, learners, use_observation=False)
                yield steps, as_agent(game, policy)


def _play_match(env, learners):
    now, choices = env.reset(), 0
    while not now.last():
        seat = now.current_player()
        choices += len(now.observations["legal_actions"][seat]) > 1
        now = env.step([learners[seat].step(now).action])
    for learner in learners.values():
        learner.step(now)
    return choices


# For each method: the steps that it makes in about ten minutes, and its settings to try.
METHODS = {
    "nfsp": (
        nfsp,
        1_000_000,
        [
            {"learning_rate": rate, "anticipatory": share}
            for rate, share in product((0.0005, 0.001, 0.002), (0.05, 0.1, 0.2))
        ],
    ),
    "mccfr": (mccfr, 2_000_000, [{"exploration": tenths / 10} for tenths in range(1, 10)]),
}
