"""The chance to win the match between two rounds, from how a sample of rounds ended.

Only a round's winner scores, so a match is a race. If rounds are thought to end at the random times
of a Poisson process, which changes no result, the seats gather their points independently. One
table, of a seat's chance to be still short of the target at each time, then serves every score at
any table size. The next round that scores is given its seats' real odds, which a redeal moves on
with the deal; later ones are taken as fair.
"""

import numpy as np
from numpy.typing import NDArray

from maumau_env import OBSERVATION_FIELDS, SPARE_INDICES, Rules

from ...players.agent import Floats, Ints

Chances = NDArray[np.float64]

TIMES = 96  # The steps in which the race is followed.


class MatchEquity:
    def __init__(
        self, rules: Rules, places: Ints, points: Ints, blocked: NDArray[np.bool_]
    ) -> None:
        """From rounds that were played with no redeal left, so that each has a winner.

        `places` says how far to the dealer's left that winner sat.
        """
        self._rules, self._target = rules, rules.target_score
        went_out = np.bincount(places[~blocked], minlength=rules.num_players) / len(places)
        odds = [np.bincount(places, minlength=rules.num_players) / len(places)]
        for _ in range(rules.max_redeals):
            odds.insert(0, went_out + blocked.mean() * np.roll(odds[0], 1))
        self._odds = np.array(odds)  # By the redeals so far, and the place.
        points = np.clip(points, 1, self._target)
        # Time is counted in a seat's expected wins. By the end, every seat has surely arrived.
        needed = self._target / points.mean()
        end = needed + 8 * np.sqrt(needed * np.mean(points**2)) / points.mean() + 12
        times = end * np.linspace(0, 1, TIMES)[:, np.newaxis] ** 2
        size = 2 ** int(np.ceil(np.log2(3 * end * points.mean())))
        one_win = np.fft.rfft(np.bincount(points) / len(points), size)
        gathered = np.exp(times * (one_win - 1))  # The transform of a compound Poisson sum.
        self._short, self._short_after_win = self._table(gathered), self._table(gathered * one_win)

    def _table(self, transform: NDArray[np.complex128]) -> Chances:
        """By score, the chance to be short of the target: before the race, then at each time."""
        at_most = np.fft.irfft(transform)[:, : self._target].cumsum(axis=1).clip(0, 1)
        return np.vstack([np.ones(self._target), at_most[:, ::-1]]).T.copy()

    def __call__(self, observations: Floats) -> Chances:
        """Each observer's chance before the cards of its round are seen."""
        rules = self._rules
        shares = observations[:, OBSERVATION_FIELDS["scores"]][:, : rules.num_players]
        scores = np.rint(shares * self._target).astype(np.int64)
        dealers = observations[:, OBSERVATION_FIELDS["dealer"]].argmax(axis=1)
        redeals = np.rint(observations[:, SPARE_INDICES["redeals"]] * rules.max_redeals)
        arrived = scores >= self._target
        chances = arrived[:, 0].astype(np.float64)
        open_rows = ~arrived.any(axis=1)
        if open_rows.any():
            cases = np.column_stack([scores, dealers, redeals.astype(np.int64)])[open_rows]
            cases, inverse = np.unique(cases, axis=0, return_inverse=True)
            races = self._race(cases[:, :-2], cases[:, -2], cases[:, -1])
            chances[open_rows] = races[inverse.ravel()]
        return chances

    def _race(self, scores: Ints, dealers: Ints, redeals: Ints) -> Chances:
        chances = np.zeros(len(scores))
        for winner in range(self._rules.num_players):  # Of the next round that scores.
            short = self._short[scores]
            short[:, winner] = self._short_after_win[scores[:, winner]]
            during = np.maximum((short[..., 1:] + short[..., :-1]) / 2, 1e-12)
            first = (-np.diff(short) * during.prod(axis=1, keepdims=True) / during).sum(axis=2)
            chances += self._odds[redeals, winner - dealers] * first[:, 0] / first.sum(axis=1)
        return chances.clip(0, 1)
