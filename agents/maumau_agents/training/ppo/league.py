"""A main player, and exploiters that look for its weak spots, as in AlphaStar's league.

A run has several generations. In each but the last, a new exploiter trains against the main player
alone. At the generation's end it joins the pool, and so does a copy of the main player.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._util.seeds import derive_seed
from ...players.networks.agent_file import AgentFile
from ...players.networks.policy import PolicyPlayer
from ..settings import TrainSettings, read_recipe
from .env import as_opponent
from .learner import PPO
from .model import Arrays

GENERATIONS = 6
EXPLOITER = "attacker/"  # Its arrays in a checkpoint.

# An exploiter has the rest of the main player's settings, and those of the recipe `attack`.
_NOT_INHERITED = ["pool", "pool_share", "attack_share", "task"]
_NOT_INHERITED += "magnet", "haste", "redeal_cost", "optimiser"


class League:
    def __init__(
        self, settings: TrainSettings, seed: int, opponents: Sequence[Any], agent: AgentFile
    ) -> None:
        self.main = PPO(settings, seed, opponents, agent)
        self._settings, self._seed = settings, seed
        self._victim = PolicyPlayer(as_opponent(agent), agent.rules, derive_seed(seed, "victim"))
        self._generation, self._exploiter_due = 0, 0.0
        self.exploiter = self._new_exploiter()

    def update(self, progress: float) -> tuple[int, dict[str, float]]:
        generation, its_progress = divmod(progress * GENERATIONS, 1)
        if generation != self._generation:  # It goes back when a resumed run has a larger budget.
            self.main.pool.admit(self.main.agent_file())
            if self._is_attacked:
                self.main.pool.admit(self.exploiter.agent_file())
            self._generation = int(generation)
            self.exploiter = self._new_exploiter()
        steps, metrics = self.main.update(progress)
        if not self._is_attacked:
            return steps, metrics
        self._exploiter_due += self._settings.attack_share / (1 - self._settings.attack_share)
        if self._exploiter_due >= 1:
            self._exploiter_due -= 1
            self._victim.agent = as_opponent(self.main.agent_file())
            steps += self.exploiter.update(its_progress)[0]
        # The exploiter's opponents are the main player's copies, which have all seats but one.
        players, theirs = self._victim.rules.num_players, self.exploiter.pool.win_rates[0]
        return steps, metrics | {"attacker_win_rate": float(1 - theirs * (players - 1) / players)}

    @property
    def _is_attacked(self) -> bool:
        """The last generation's exploiter would join the pool too late."""
        return self._settings.attack_share > 0 and self._generation < GENERATIONS - 1

    def _new_exploiter(self) -> PPO:
        """By turns a copy of the main player, which finds its slips, and of an earlier player,
        which has another style. Each has the main player's critic."""
        main, seed = self.main.agent_file(), derive_seed(self._seed, "attacker", self._generation)
        members, start = self.main.pool.members, main
        if self._generation % 2 and members:
            start = members[np.random.default_rng(seed).integers(len(members))]
        networks = {**main.networks, **start.networks}
        networks.pop("belief", None)
        attack, own = read_recipe("attack"), self._settings.given
        changes = {name: attack[name] for name in ("learn_share", "entropy", "final_entropy")}
        # A custom network may not bear more than the run was given.
        changes |= {name: min(own[name], attack[name]) for name in ("learning_rate", "minibatch")}
        changes |= dict.fromkeys(_NOT_INHERITED) | {"opponent": self._victim}
        settings = replace(self._settings, **changes).with_defaults()
        return PPO(settings, seed, [self._victim], replace(start, networks=networks))

    def agent_file(self) -> AgentFile:
        return self.main.agent_file()

    def save(self) -> Arrays:
        exploiter = {EXPLOITER + name: array for name, array in self.exploiter.save().items()}
        return self.main.save() | exploiter | {"term": np.array([self._generation])}

    def restore(self, arrays: Arrays) -> None:
        self.main.restore(arrays)
        self._generation = int(arrays["term"][0])
        its = (name for name in arrays if name.startswith(EXPLOITER))
        self.exploiter.restore({name.removeprefix(EXPLOITER): arrays[name] for name in its})
