"""A TextArena game for two to four models. After this import: `textarena.make("MauMau-v0")`."""

import textarena as ta

from maumau_agents import TextEnv
from maumau_env import as_rules


class MauMau(ta.Env):
    def __init__(self, rules="prsi", **options):
        self._rules, self._options = rules, options

    def reset(self, num_players, seed=None):
        rules = as_rules(self._rules, num_players=num_players)
        self._env = TextEnv(rules, opponent=None, **self._options)
        self._paid = dict.fromkeys(range(num_players), 0.0)
        self.state = ta.State(num_players)  # Given the seed, it would seed Python's `random`.
        self.state.standard_resets(role_mapping=dict.fromkeys(self._paid, "You"))
        self._tell(*self._env.reset(seed=seed), ta.ObservationType.PROMPT)

    def step(self, action):
        state, seat = self.state, self.state.current_player_id
        text, _, state.done, _, info = self._env.step(action)
        # A reply may name the cards in its writer's hand, so nobody else hears it.
        state.add_observation(action, ta.ObservationType.PLAYER_ACTION, seat, to_id=seat)
        state.game_info[seat]["turn_count"] += 1
        self._tell(text, info, ta.ObservationType.GAME_MESSAGE)
        for player, reward in enumerate(info["rewards"]):
            self._paid[player] += reward
        if state.done:
            state.rewards = self._paid
            state.game_info[seat]["invalid_move"] = not self._env.game.is_over
        return state.step()

    def _tell(self, text, info, kind):
        self.state.current_player_id = info["seat"]
        self.state.add_observation(text, kind, to_id=info["seat"])


ta.register("MauMau-v0", MauMau, [ta.wrappers.LLMObservationWrapper])
