"""What a learner's likely moves are worth, found by playing each on in a copy of the match.

The true hidden cards are a draw from the mover's belief, so each move is tried with those, and with
the same luck: a search with one sample (Sokota et al., 2024), which the network averages over many
positions.
"""

import numpy as np
import torch
from numpy.typing import NDArray

from maumau_env import Batch

from ...players.agent import Floats, Ints
from ...players.networks.encoding import REAL_ACTIONS
from ..settings import TrainSettings
from .env import SelfPlayEnv
from .model import ActorCritic

CANDIDATES, LEAST_CHANCE = 3, 0.02  # The moves that it tries.
PATIENCE = 2  # The choices that it waits for each seat, on average, until its own seat moves again.


class MoveTrials:
    def __init__(self, settings: TrainSettings, env: SelfPlayEnv, model: ActorCritic) -> None:
        self._depth, self._gamma = settings.lookahead, 1 - settings.haste
        self._env, self._model = env, model

    def leads(self, moves: Ints, chances: Floats, free: NDArray[np.bool_]) -> Floats:
        """Each candidate's lead over their mean, times its chance; NaN if it was not tried."""
        tried = (chances >= LEAST_CHANCE) & free[:, np.newaxis]
        tried &= tried.sum(axis=1, keepdims=True) > 1
        worths, weights = np.zeros_like(chances), chances * tried
        if tried.any():
            worths[tried] = self.play_out(tried.nonzero()[0], moves[tried])
        mean = (weights * worths).sum(axis=1) / weights.sum(axis=1).clip(LEAST_CHANCE)
        return np.where(tried, weights * (worths - mean[:, np.newaxis]), np.nan)

    def play_out(self, rows: Ints, actions: Ints) -> Floats:
        """What each action is worth to its mover, if the policy's best moves follow.

        The critic judges at a choice of the same seat, where its errors are most alike.
        """
        env, model, loop = self._env, self._model, self._env.branch(rows)
        games, each = loop.batch, np.arange(len(rows))
        seats, worths = games.current_players, np.zeros(len(rows), np.float32)
        left, discounts = np.full(len(rows), self._depth), np.ones(len(rows), np.float32)
        going, most = left > 0, PATIENCE * self._depth * games.rules.num_players
        for step in range(1, most + 1):
            worths += going * discounts * env.step_in(loop, actions, going)[0][each, seats]
            discounts[going] *= self._gamma
            left -= going & (games.current_players == seats)
            going = loop.waiting & (left > 0)
            if step == most or not going.any():
                break
            actions[going] = self._best_moves(games.select(each[going]))
        features, _ = model.encoding(games.states(), games.action_masks)
        opponents = torch.from_numpy(env.opponents[rows]).to(model.device)
        values = model.value(self._on_device(features), opponents).cpu().numpy()
        worths += loop.waiting * discounts * values[each, seats - games.current_players]
        return worths

    def _best_moves(self, games: Batch) -> Ints:
        actor, states = self._model.actor, games.states()
        features, suit_orders = self._model.encoding(states, games.action_masks)
        inputs = actor.new_inputs(self._on_device(features)[None])[0]
        actor.encode(inputs, states, games)
        return np.asarray(REAL_ACTIONS[suit_orders, actor.logits(inputs).cpu().numpy().argmax(1)])

    def _on_device(self, features: Floats) -> torch.Tensor:
        return torch.from_numpy(features).to(self._model.device, self._model.precision)
