"""Agents in the seats of a batch. `Dispatcher` decides who is asked when; this does the asking."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maumau_env import CALLER, Batch, Dispatcher, Question, Record, as_seed

from ._util.seeds import derive_seed
from .players.adapters import is_agent, tell_rules
from .players.agent import Ints
from .players.driver import Driver, history_of
from .players.loading.factory import AgentLike, make_agent


class PlayLoop(Dispatcher):
    """`seating` gives each seat an index into `agents`, or `CALLER`. See docs/loop.md."""

    def __init__(
        self,
        batch: Batch,
        agents: Iterable[AgentLike | Driver] = (),
        seating: ArrayLike = CALLER,
        *,
        seed: int | None = None,
        reseat: Callable[[Ints], ArrayLike] | None = None,
        on_step: Callable[[Ints, Ints, Ints], object] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(batch, **options)
        if isinstance(agents, str) or not isinstance(agents, Iterable):
            raise TypeError(f"agents must be a list, such as [{agents!r}].")
        for name, hook in ("reseat", reseat), ("on_step", on_step):
            if not (hook is None or callable(hook)):
                raise TypeError(f"{name} must be a function or None, not {hook!r:.80}.")
        self.drivers: list[Driver] = []
        self.stepwise = on_step is not None
        self._seed, self._reseat, self._on_step = as_seed(seed), reseat, on_step
        for index, agent in enumerate(agents):
            self._admit(index, agent)
        self.seat(np.arange(len(batch)), seating)

    def replace(self, index: int, agent: AgentLike | Driver) -> None:
        """Another agent takes over that index, with a fresh memory. The next index adds one."""
        self._admit(index, agent)
        self.drivers[index].reset(np.arange(len(self.batch)), self.seating == index)

    def _admit(self, index: int, agent: Any) -> None:
        batch = self.batch
        if not is_agent(agent):
            agent = make_agent(agent, batch.rules, derive_seed(self._seed, "loop agent", index))
        if not hasattr(agent, "is_driver"):
            tell_rules(agent, batch.rules)
            agent = Driver(agent, len(batch), batch.rules.num_players)
        if agent.history > batch.history:
            raise ValueError(f"Agent {index} needs a Batch with history={agent.history} or more.")
        self.appoint(index, agent.skip, agent.hand_only)
        self.drivers[index : index + 1] = [agent]
        self.stepwise |= agent.watches

    def seat(self, rows: ArrayLike, seating: ArrayLike | None = None) -> None:
        super().seat(rows, seating)
        indices = np.asarray(rows, np.int64)
        seated = self.seating.take(indices, axis=0)
        for index, driver in enumerate(self.drivers):
            driver.reset(indices, seated == index)

    def renew(self, rows: Ints) -> None:
        self.restart(rows, seating=self._reseat(rows) if self._reseat else None)

    def ask(self, agent: int, question: Question) -> Ints:
        driver, histories = self.drivers[agent], None
        if driver.history:
            histories = self.batch.recall(question.seats, driver.history, question.rows)
        return driver.act(*question, histories)

    def moved(self, rows: Ints, movers: Ints, actions: Ints) -> None:
        if self._on_step:
            self._on_step(rows, movers, actions)
        for driver in self.drivers:
            if driver.watches:
                driver.watch(rows, movers, actions)


def history_needed(agents: Iterable[object]) -> int:
    """The `history` that a batch must have for these agents, which are ready to play."""
    return max((history_of(agent) for agent in agents), default=0)


def records_of(
    loop: PlayLoop, names: Sequence[str], forfeits: Mapping[int, Mapping[int, str]] = {}
) -> list[Record]:
    """Of matches that were dealt from their seeds. `names` go by agent, and `forfeits` by row."""
    rules, players = loop.batch.rules, np.array(names, object)[loop.seating]
    return [
        Record(rules, seed, loop.moves(row), players=players[row], forfeits=forfeits.get(row, {}))
        for row, seed in enumerate(loop.batch.seeds.tolist())
    ]
