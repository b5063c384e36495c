import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from maumau_env import Game

os.environ["HF_HUB_OFFLINE"] = "1"  # Or TRL's trainers would report their use. Read on import.


@pytest.fixture
def language_models_on_path(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "examples" / "language_models")


@pytest.fixture
def replay():
    """What truly happened at each step of a match: its mover, its mask and every seat's reward."""

    def replay(played):
        game, movers, masks, rewards = Game(played.rules, played.seed), [], [], []
        for action in played.history:
            movers.append(game.current_player)
            masks.append(game.action_mask(game.current_player) == 1)
            rounds = game.rounds_played
            game.step(action)
            rewards.append(game.round_rewards("points") * (game.rounds_played - rounds))
        assert game.is_over
        movers, rewards = np.array(movers), np.array(rewards)
        return SimpleNamespace(
            movers=movers,
            masks=np.array(masks),
            rewards=rewards,
            own_steps=movers[:, np.newaxis] == np.arange(game.rules.num_players),
            mover_earns=rewards[::-1].cumsum(axis=0)[::-1][np.arange(len(movers)), movers],
        )

    return replay
