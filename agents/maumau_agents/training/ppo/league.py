"""A main player, and attackers that look for its weak spots.

A run has several terms. In each but the last, a new attacker trains against the main player
alone. At the term's end it joins the pool, and so does a copy of the main player.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._util.seeds import derive_seed
from ...players.agent import Agent
from ...players.networks.agent_file import AgentFile
from ...players.networks.custom.player import player_of
from ..learner import Arrays, Figures
from ..recipes import LEAGUE_ATTACK
from ..settings import TrainSettings
from .learner import BatchPPO
from .model import policy_of

TERMS = 6
ATTACKER = "attacker/"  # Its arrays in a checkpoint.


class League:
    def __init__(
        self, settings: TrainSettings, seed: int, named: Sequence[Agent], start: AgentFile | None
    ) -> None:
        self.main = BatchPPO(settings, seed, named, start)
        self._settings, self._seed = settings, seed
        first = policy_of(self.main.agent_file())
        self._victim = player_of(first, first.rules, derive_seed(seed, "victim"))
        self._term, self._attackers_due = 0, 0.0
        self.attacker = self._new_attacker()

    def improve(self, progress: float) -> tuple[int, Figures]:
        term, term_progress = divmod(progress * TERMS, 1)
        if term != self._term:  # It goes back when a resumed run has a larger budget.
            self.main.rivals.admit(self.main.agent_file())
            if self._is_attacked:
                self.main.rivals.admit(self.attacker.agent_file())
            self._term = int(term)
            self.attacker = self._new_attacker()
        steps, figures = self.main.improve(progress)
        if not self._is_attacked:
            return steps, figures
        self._attackers_due += self._settings.attack_share / (1 - self._settings.attack_share)
        if self._attackers_due >= 1:
            self._attackers_due -= 1
            self._victim.agent = policy_of(self.main.agent_file())
            steps += self.attacker.improve(term_progress)[0]
        # The attacker's rivals are the main player's copies, which have all seats but one.
        players, form = self.main.networks.rules.num_players, self.attacker.rivals.forms[0]
        return steps, {**figures, "attacker_win_rate": float(1 - form * (players - 1) / players)}

    @property
    def _is_attacked(self) -> bool:
        """The last term's attacker would join the pool too late."""
        return self._settings.attack_share > 0 and self._term < TERMS - 1

    def _new_attacker(self) -> BatchPPO:
        """By turns a copy of the main player, which finds its slips, and of an earlier player,
        which has another style. Each has the main player's critic."""
        main, seed = self.main.agent_file(), derive_seed(self._seed, "attacker", self._term)
        pool, model = self.main.rivals.pool, main
        if self._term % 2 and pool:
            model = pool[np.random.default_rng(seed).integers(len(pool))]
        # A user's network may not bear more than the run was given.
        gentle = {
            name: min(getattr(self._settings, name), LEAGUE_ATTACK[name])
            for name in ("learning_rate", "minibatch")
        }
        settings = replace(self._settings, opponent=self._victim, **LEAGUE_ATTACK | gentle)
        start = replace(model, networks={**main.networks, **model.networks})
        return BatchPPO(settings, seed, [self._victim], start)

    def agent_file(self) -> AgentFile:
        return self.main.agent_file()

    def save(self) -> Arrays:
        attacker = {ATTACKER + name: array for name, array in self.attacker.save().items()}
        return self.main.save() | attacker | {"term": np.array([self._term])}

    def restore(self, arrays: Arrays) -> None:
        self.main.restore(arrays)
        self._term = int(arrays["term"][0])
        its = (name for name in arrays if name.startswith(ATTACKER))
        self.attacker.restore({name.removeprefix(ATTACKER): arrays[name] for name in its})
