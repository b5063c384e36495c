"""Many positions of the game tree, for solvers."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._engine.search import tree
from ._engine.state import NONE
from ._util.checks import as_index, as_indices, as_ints
from .cards import NUM_ACTIONS
from .events import as_history
from .observation import OBSERVATION_SIZE
from .rules import Rules, RulesLike, as_rules


class Positions:
    """Positions of one match in which the caller is chance, and names each card that is taken.

    It starts as one position, before the first card. The last seat deals, so seat 0 begins.
    Positions never change: `after` and `select` give new ones.

    Args:
        rules: A `Rules`, a preset's name, or `None` for the standard game.
        history: How many events each seat recalls.

    Examples:
        >>> root = Positions("tiny")
        >>> len(root.after(*root.choice_masks.nonzero()))
        6
    """

    CHANCE, TERMINAL = tree.CHANCE, tree.TERMINAL

    def __init__(self, rules: RulesLike = None, history: int = 0) -> None:
        self.rules: Rules = as_rules(rules)
        self._nodes = tree.first_node(self.rules)
        self._recalls = np.zeros((1, self.rules.num_players, as_history(history)), np.int16)

    def __len__(self) -> int:
        return len(self._nodes)

    def select(self, rows: ArrayLike) -> Self:
        rows = as_indices("rows", rows, len(self))
        # As plain bytes, since NumPy copies a record slot by slot.
        nodes = self._nodes.view((np.void, self._nodes.itemsize)).take(rows).view(self._nodes.dtype)
        return self._with(nodes, self._recalls.take(rows, axis=0))

    def after(self, rows: ArrayLike, choices: ArrayLike) -> Self:
        """For each row, which may be repeated, where that action or card leads."""
        rows = as_indices("rows", rows, len(self))
        choices = as_ints("choices", choices, len(rows))
        nodes, recalls = np.empty(len(rows), self._nodes.dtype), self._recalls.take(rows, axis=0)
        if (bad := tree.follow_all(self._nodes, rows, choices, nodes, recalls)) != NONE:
            raise ValueError(f"{choices[bad]} is not among the choices of position {rows[bad]}.")
        return self._with(nodes, recalls)

    @property
    def current_players(self) -> NDArray[np.int64]:
        """The seat to move, `CHANCE` or `TERMINAL`."""
        players = np.empty(len(self), np.int64)
        tree.write_players(self._nodes, players)
        return players

    @property
    def choice_masks(self) -> NDArray[np.int8]:
        """The legal actions; or the cards that chance may give, which are all equally likely."""
        masks = np.empty((len(self), NUM_ACTIONS), np.int8)
        tree.write_choices(self._nodes, masks)
        return masks

    @property
    def winners(self) -> NDArray[np.int64]:
        """The winner of the match, or -1 while it goes on."""
        winners = self._nodes["round_winner"].astype(np.int64)
        return np.where(self.current_players == self.TERMINAL, winners, NONE)

    def observe(self, seat: int) -> NDArray[np.float32]:
        """At a chance node: as before the action that takes the card, and zeros during a deal."""
        observations = np.zeros((len(self), OBSERVATION_SIZE), np.float32)
        tree.observe(self._nodes, self._seat(seat), observations)
        return observations

    def recall(self, seat: int) -> NDArray[np.int16]:
        """That seat's last `history` events, up to the last finished action."""
        return self._recalls[:, self._seat(seat)].copy()

    def keys(self, seat: int, recall: bool = False) -> NDArray[np.uint64]:
        """A hash of what that seat sees now, and with `recall` of its last `history` events too.

        Positions in which all seats have equal keys go on alike. A finished match's key tells only
        its winner.
        """
        keys, scratch = np.empty(len(self), np.uint64), np.empty(OBSERVATION_SIZE, np.float32)
        recalls = self._recalls if recall else self._recalls[:, :, :0].copy()
        tree.write_keys(self._nodes, self._seat(seat), recalls, scratch, keys)
        return keys

    def _seat(self, seat: int) -> int:
        return as_index("seat", seat, self.rules.num_players)

    def _with(self, nodes: tree.Nodes, recalls: tree.Recalls) -> Self:
        other = object.__new__(type(self))
        other.rules, other._nodes, other._recalls = self.rules, nodes, recalls
        return other
