"""The chance to win the match after each move, if play goes on as a guide would play.

The hidden cards are sampled from the mover's observation alone. Each move is tried in the same
sampled games, the guide plays every seat to the end of the round, and the scores tell the rest.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maumau_env import (
    CARD_SCALE,
    NUM_CARDS,
    OBSERVATION_FIELDS,
    Batch,
    Rules,
    RulesLike,
    as_seed,
    in_range,
)

from ..._util.seeds import derive_seed
from ..._util.stats import t_quantile
from ...play_loop import Isolation, PlayLoop, open_driver
from ...players.agent import Floats, Ints, Masks, checked_rows
from ...players.baselines.registry import builtin_network
from ...players.baselines.search import belief_weights
from ...players.loading.factory import AgentLike, factory_for, rules_for
from ...players.networks.agent_file import AgentFile
from .equity import Chances, MatchEquity

MIN_SAMPLES, MAX_SAMPLES = 16, 10_000  # Sampled games for a position.
# The choices that a guide makes for one position, for each seat. Rules of thumb are that quick.
EFFORT, EFFORT_BY_RULE = 4500, 24_000
ROUNDS, SLOW_ROUNDS = 2048, 512  # The guide plays them against itself, to show how rounds end.
GAMES_AT_ONCE = 4096
FALSE_ALARMS = 0.005  # How often noise alone may make a best move look clearly worse.
DOUBT = 2  # The standard errors up to which a lead over the guide's move counts for nothing.
DECLINED = 0.2  # The weight left to a suit on which a seat drew.
# A network's advice holds under other house rules than its own, but for these.
DECK_RULES = {"num_suits", "ranks"}
POWER_RULES = {"wild_rank", "skip_rank", "again_rank", "seven_draws", "counter_skip"}


@dataclass(frozen=True, eq=False)
class Advice:
    """What each legal move in one position leads to."""

    outcomes: dict[int, Chances]  # By action: its chance in each sampled game.
    round_chances: dict[int, float]  # To win this round, which often tells why.
    guide_action: int  # What the guide itself would play.

    @cached_property
    def chances(self) -> dict[int, float]:
        """The best first, and among equals the guide's move.

        Among moves that are about as good, noise would crown one and charge all the others for it.
        So a lead over the guide's move counts only as far as it is clear of the noise.
        """
        means = {action: float(outcome.mean()) for action, outcome in self.outcomes.items()}
        own = means[self.guide_action]
        for action in means:
            lead, error = self.lead(action, self.guide_action)
            if lead > 0:
                means[action] = min(1, own + max(0, lead - (DOUBT * error) ** 2 / lead))
        order = sorted(means, key=lambda action: (-means[action], action != self.guide_action))
        return {action: means[action] for action in order}

    @property
    def samples(self) -> int:
        return len(self.outcomes[self.best])

    @property
    def best(self) -> int:
        return next(iter(self.chances))

    @property
    def tied(self) -> tuple[int, ...]:
        """The best move, and those that show the same whole percent and are not clearly worse."""
        percents = {action: round(100 * chance) for action, chance in self.chances.items()}
        level = (action for action in percents if percents[action] == percents[self.best])
        return tuple(action for action in level if action not in self.clearly_worse)

    @cached_property
    def clearly_worse(self) -> frozenset[int]:
        """The moves that trail the best by more than sampling noise.

        The best of several noisy figures flatters itself, so the bar rises with their number.
        """
        bar = t_quantile(1 - FALSE_ALARMS / max(len(self.outcomes) - 1, 1), self.samples - 1)
        leads = {action: self.lead(self.best, action) for action in self.outcomes}
        return frozenset(action for action, (lead, error) in leads.items() if lead > bar * error)

    def lead(self, action: int, other: int) -> tuple[float, float]:
        """How much better one move is than another, and the standard error of that."""
        leads = self.outcomes[action] - self.outcomes[other]
        return float(leads.mean()), float(leads.std(ddof=1) / np.sqrt(len(leads)))


class Guide:
    """Judges moves under these rules. `agent` may be any agent; `None` is the default one."""

    def __init__(
        self,
        agent: AgentLike | None,
        rules: RulesLike = None,
        seed: int | None = 0,
        isolation: Isolation | None = None,
    ) -> None:
        self.rules, self.seed = rules_for([] if agent is None else [agent], rules), as_seed(seed)
        self._believer = _believer(self.rules)
        agent = _default_guide(self.rules) if agent is None else agent
        self.agent = factory = factory_for(agent).under(self.rules)
        self.name = factory.full_name if factory.builtin else factory.name
        named = replace(factory, name=f"The guide {self.name}")  # For its errors.
        driver_seed = derive_seed(self.seed, "guide")
        self._driver = open_driver(named, self.rules, driver_seed, isolation or Isolation())
        self._history = self._driver.history
        by_rule = factory.builtin and factory.quick and not builtin_network(self.name, self.rules)
        self._effort = self.rules.num_players * (EFFORT_BY_RULE if by_rule else EFFORT)
        self.equity = self._learn_equity(ROUNDS if factory.quick else SLOW_ROUNDS)

    def advise(
        self, observation: ArrayLike, action_mask: ArrayLike, samples: int | None = None
    ) -> Advice:
        """The answer depends on this position and the guide's seed, and on nothing else."""
        observations, masks = checked_rows(
            np.asarray(observation)[None], np.asarray(action_mask)[None]
        )
        legal = np.flatnonzero(masks)
        if not len(legal):
            raise ValueError("This seat is not to move, so there is no move to judge.")
        seed = derive_seed(self.seed, "position", observations.tobytes().hex())
        samples = checked_samples(samples) or self._affordable(observations[0], len(legal))
        (outcomes,), (wins,) = self._try_out(observations, masks, legal[None], samples, seed)
        (own,) = self.choose(observations, masks, seed).tolist()
        return Advice(
            dict(zip(legal.tolist(), outcomes, strict=True)),
            dict(zip(legal.tolist(), wins.mean(axis=1).tolist(), strict=True)),
            own,
        )

    def choose(self, observations: Floats, masks: Masks, seed: int) -> Ints:
        """The guide's own move in each position."""
        rows, histories = np.arange(len(masks)), np.zeros((len(masks), self._history), np.int16)
        self._driver.seed(derive_seed(seed, "guide"))
        self._driver.reset(rows)
        return self._driver.act(rows, 0, observations, masks, None, histories)

    def leads(
        self, observations: Floats, masks: Masks, pairs: Ints, samples: int, seed: int
    ) -> Chances:
        """In each position, how much better the first of its two moves is than the second."""
        leads, step = np.empty(len(observations)), math.ceil(GAMES_AT_ONCE / (2 * samples))
        for first in range(0, len(observations), step):
            rows, key = slice(first, first + step), derive_seed(seed, "leads", first)
            outcomes, _ = self._try_out(observations[rows], masks[rows], pairs[rows], samples, key)
            leads[rows] = (outcomes[:, 0] - outcomes[:, 1]).mean(axis=1)
        return leads

    def _affordable(self, observation: Floats, moves: int) -> int:
        """Samples that take about equally long anywhere, though a hoard of cards lengthens a round
        and multiplies the moves."""
        choices_left = 8 + round(CARD_SCALE * observation[OBSERVATION_FIELDS["hand_sizes"]].sum())
        return max(2 * MIN_SAMPLES, self._effort // (moves * int(choices_left)))

    def _try_out(
        self, observations: Floats, masks: Masks, moves: Ints, samples: int, seed: int
    ) -> tuple[Chances, NDArray[np.bool_]]:
        """By position, move and sampled game: the mover's chance, and whether it won the round."""
        weights = self._hand_weights(observations, masks).repeat(samples, 0)
        repeated = observations.repeat(samples, 0)
        worlds = Batch.from_observations(
            self.rules, repeated, seed, weights=weights, history=self._history
        )
        rows = np.arange(len(worlds)).reshape(-1, 1, samples).repeat(moves.shape[1], 1).ravel()
        games, shape = worlds.select(rows), (*moves.shape, samples)
        before = games.scores
        self._finish_round(games, seed, moves.repeat(samples))
        wins = games.scores[:, 0] > before[:, 0]
        return self.equity(_first_seats_view(games)).reshape(shape), wins.reshape(shape)

    def _hand_weights(self, observations: Floats, masks: Masks) -> Floats:
        """What the others' play says of their hands. Even deals would halve a mistake's cost."""
        rules = self.rules
        if self._believer:
            return belief_weights(self._believer, rules, observations, masks)
        declined = observations[:, OBSERVATION_FIELDS["declined_suits"]].reshape(-1, 4, 4)
        weights = 1 - (1 - DECLINED) * declined[:, 1 : rules.num_players].repeat(8, axis=2)
        wild = [rules.power_of(card) == "wild" for card in range(NUM_CARDS)]
        return np.where(wild, 1, weights).astype(np.float32)

    def _learn_equity(self, rounds: int) -> MatchEquity:
        rules, seed = replace(self.rules, max_redeals=0), derive_seed(self.seed, "rounds")
        games = Batch(rules, rounds, seed, renew=False, history=self._history)
        dealers = _first_seats_view(games)[:, OBSERVATION_FIELDS["dealer"]].argmax(axis=1)
        blocked = self._finish_round(games, seed).blocked_rounds > 0
        places = (games.scores.argmax(axis=1) - dealers) % rules.num_players
        return MatchEquity(self.rules, places, games.scores.max(axis=1), blocked)

    def _finish_round(self, games: Batch, seed: int, first_moves: Ints | None = None) -> PlayLoop:
        self._driver.seed(derive_seed(seed, "guide"))
        # With these keys, a guide that plays by chance draws alike in copies of one game.
        loop = PlayLoop(games, [self._driver], 0, one_round=True, rng_keys=games.seeds)
        if first_moves is not None:
            loop.play(first_moves)
        loop.run()
        return loop


GuideLike: TypeAlias = Guide | AgentLike | None


def as_guide(guide: GuideLike, rules: Rules, seed: int | None, isolation: Isolation) -> Guide:
    if not isinstance(guide, Guide):
        return Guide(guide, rules, seed, isolation)
    if guide.rules != rules:
        raise ValueError("This guide was made for other rules than those of the match.")
    return guide


def checked_samples(samples: int | None) -> int | None:
    return None if samples is None else in_range("samples", samples, MIN_SAMPLES, MAX_SAMPLES)


def _champion(rules: Rules) -> str:
    """Without an endgame the champion hoards cards, which is bad advice for anyone who does not
    follow it through, so the first one stands in."""
    return "champion-v1" if rules.free_stocks is None else "champion"


def _default_guide(rules: Rules) -> str:
    champion = _champion(rules)
    return f"builtin:{champion if _suitable_network(champion, rules) else 'expert-v2'}"


def _believer(rules: Rules) -> AgentFile | None:
    """Not every champion's file has a belief network."""
    files = (_suitable_network(name, rules) for name in (_champion(rules), "champion-v1"))
    return next((file for file in files if file and "belief" in file.networks), None)


def _suitable_network(name: str, rules: Rules) -> AgentFile | None:
    """That player's network, if it learned with the deck and the chief powers of these rules."""
    network = builtin_network(name, rules)
    changes = rules.changes(network.rules) if network else {}
    return None if changes.keys() & (DECK_RULES | POWER_RULES) else network


def _first_seats_view(games: Batch) -> Floats:
    return games.observe(np.zeros(len(games), np.int64))
