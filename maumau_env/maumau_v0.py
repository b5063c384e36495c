"""Mau Mau as a PettingZoo AEC environment."""

import warnings
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from typing import Any, ClassVar, Literal, NoReturn

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from numpy.typing import NDArray
from pettingzoo import AECEnv

from ._util.checks import Reward, as_reward
from .cards import NUM_ACTIONS
from .errors import IllegalAction, forfeit_rewards
from .events import NUM_EVENTS, as_history
from .game import Game
from .observation import OBSERVATION_SIZE, STATE_SIZE
from .render import Renderer
from .rules import RulesLike, as_rules

__all__ = ["MauMauEnv", "env", "raw_env"]

OnIllegal = Literal["forfeit", "raise"]
Observation = dict[str, NDArray[Any]]


class _SetByReset:
    """Explains an attribute that is read too early. `__getattr__` would slow every other one."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        raise AttributeError(f"Call reset() to start a match before reading {self._name}.")


class MauMauEnv(AECEnv):  # type: ignore[misc]
    """An episode is a match, and the agents are `player_0` and up, by seat.

    Any field of `Rules` may be given by name. With `history`, an observation also has that many
    of its agent's last events. The order of calls is checked here, since PettingZoo's wrappers for
    that would take longer than the game.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "maumau_v0",
        "is_parallelizable": False,
        "render_modes": list(Renderer.MODES),
        "render_fps": Renderer.FPS,
    }

    agents: Any = _SetByReset()
    agent_selection: Any = _SetByReset()
    rewards: Any = _SetByReset()
    terminations: Any = _SetByReset()
    truncations: Any = _SetByReset()
    infos: Any = _SetByReset()

    def __init__(
        self,
        rules: RulesLike = None,
        *,
        reward: Reward = "win",
        on_illegal: OnIllegal = "raise",
        render_mode: str | None = None,
        history: int = 0,
        **rule_fields: Any,
    ) -> None:
        if on_illegal not in ("forfeit", "raise"):
            raise ValueError(f"on_illegal must be 'forfeit' or 'raise', not {on_illegal!r}.")
        self.rules, self.reward = as_rules(rules, **rule_fields), as_reward(reward)
        self.on_illegal, self.render_mode = on_illegal, render_mode
        self.history, self._renderer = as_history(history), Renderer(render_mode)

        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.num_players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: _observation_space(self.history) for agent in self._seats}
        self.action_spaces = {agent: Discrete(NUM_ACTIONS) for agent in self._seats}
        self.state_space = Box(0, 1, (STATE_SIZE,), np.float32)

        self._game: Game | None = None
        self._playing = self._warned = False
        self._moves = 0  # Resets and steps, by which `agent_iter` sees a loop that stands still.

    def observation_space(self, agent: str) -> Dict:
        return self.observation_spaces[self._known(agent)]

    def action_space(self, agent: str) -> "Discrete[np.int64]":
        return self.action_spaces[self._known(agent)]

    # Playing

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start `Game(rules, seed)`. `options` may give its `dealer` and `deck`."""
        if options is not None and not isinstance(options, Mapping):
            raise TypeError(f"options must be a dict or None, not {options!r}.")
        if seed is None and self._game is not None:
            seed = _seed_after(self._game.seed)
        options = options or {}
        self._game = Game(self.rules, seed, options.get("dealer"), options.get("deck"))
        self._playing, self._paid, self._rounds = True, False, 0
        self._moves += 1

        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[self._game.current_player]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        if self.render_mode == "human":
            self.render()

    def step(self, action: int | None) -> None:
        """Act for `agent_selection`. Once the match has ended, each agent takes `None`."""
        game = self._game
        if game is None or action is None or not self._playing:
            self._retire(action)
            return
        agent = self.agent_selection
        if self.truncations[agent] or self.terminations[agent]:  # A wrapper has ended the episode.
            self._retire(action)
            return
        try:
            game.step(action)
        except IllegalAction as error:
            if self.on_illegal == "raise":
                raise
            self._forfeit(error)
            return
        self._moves += 1
        self._cumulative_rewards[agent] = 0.0
        self.agent_selection = self.possible_agents[game._mover]  # A property costs 2% of a step.
        if game._rounds != self._rounds:
            self._rounds += 1
            self._pay(game.round_rewards(self.reward), game.is_over)
        elif self._paid:
            self.rewards, self._paid = dict.fromkeys(self.agents, 0.0), False
        if self.render_mode == "human":
            self.render()

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        if self._game is None:
            _needs_reset("agent_iter()")
        return self._selections(max_iter)

    def _selections(self, left: int) -> Iterator[str]:
        while self.agents and left > 0:
            moves, left = self._moves, left - 1
            yield self.agent_selection
            if self._moves == moves and left > 0:
                raise RuntimeError("Call step() or reset() in each pass of an agent_iter() loop.")

    def _pay(self, rewards: NDArray[np.float32], ended: bool) -> None:
        self.rewards, self._paid = dict(zip(self.agents, rewards.tolist(), strict=True)), True
        self._accumulate_rewards()
        if ended:
            self.terminations, self._playing = dict.fromkeys(self.agents, True), False

    def _forfeit(self, error: IllegalAction) -> None:
        offender = self.agent_selection
        if not self._warned:
            message = f"{offender} ignored its action mask and forfeits the match: {error}"
            warnings.warn(message, stacklevel=3)
            self._warned = True
        self._moves += 1
        self._cumulative_rewards[offender] = 0.0
        self._pay(forfeit_rewards(self.rules, self.reward, self._seats[offender]), ended=True)
        self.infos = {
            agent: {"illegal_action": True, "offender": offender} for agent in self.agents
        }

    def _retire(self, action: int | None) -> None:
        """The step that an agent takes after the match. Any other that comes here is a mistake."""
        if self._game is None or not self.agents:
            _needs_reset("step()")
        mover = self.agent_selection
        if not (self.truncations[mover] or self.terminations[mover]):
            raise TypeError(f"{mover} is to move, and None is no action.")
        if action is not None:
            raise ValueError(f"The match has ended, so step() takes only None, not {action!r}.")
        if self._playing:  # No match goes on with an empty seat.
            self.truncations |= {
                agent: True for agent in self.agents if not self.terminations[agent]
            }
            self._playing = False
        self._moves += 1
        self._was_dead_step(None)

    # Looking

    def observe(self, agent: str) -> Observation:
        """What that agent may know. Its mask is all zero unless it is to move."""
        game = self._game or _needs_reset("observe()")
        seat = self._seats[agent if agent in self._seats else self._known(agent)]
        observation = game._observe_with_mask(seat)
        if not self._playing:  # A forfeit or a wrapper may have ended it in mid-match.
            observation["action_mask"][:] = 0
        if self.history:
            observation["history"] = game.recall(seat, self.history)
        return observation

    def last(
        self, observe: bool = True
    ) -> tuple[Observation | None, float, bool, bool, dict[str, Any]]:
        if not self._playing and (self._game is None or not self.agents):
            _needs_reset("last()")
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def state(self) -> NDArray[np.float32]:
        """The full state with the hidden cards, counted from seat 0."""
        return (self._game or _needs_reset("state()")).state(0)

    def render(self) -> str | NDArray[np.uint8] | None:
        return self._renderer.render(self._game or _needs_reset("render()"))

    def close(self) -> None:
        self._renderer.close()

    @property
    def game(self) -> Game:
        """The match, for referees and displays. Step the environment, never this."""
        if self._game is None:
            raise AttributeError("Call reset() to start a match before reading game.")
        return self._game

    def _known(self, agent: str) -> str:
        if agent not in self._seats:
            raise ValueError(f"{agent!r} is no agent. The agents are {self.possible_agents}.")
        return agent


raw_env = MauMauEnv


def env(
    rules: RulesLike = None, *, on_illegal: OnIllegal = "forfeit", **settings: Any
) -> MauMauEnv:
    """The PettingZoo environment. Unlike in `raw_env`, an illegal action loses the match.

    Args:
        rules: A `Rules`, a preset's name, or `None` for the standard game.
        on_illegal: `"forfeit"` or `"raise"`.
        **settings: `reward`, `render_mode`, `history`, and any field of `Rules`.

    Examples:
        >>> env = maumau_v0.env(num_players=3)
        >>> env.reset(seed=7)
        >>> observation, reward, terminated, truncated, info = env.last()
        >>> env.step(observation["action_mask"].argmax())
    """
    return MauMauEnv(rules, on_illegal=on_illegal, **settings)


def _needs_reset(call: str) -> NoReturn:
    raise RuntimeError(f"Call reset() to start a match before {call}.")


def _observation_space(history: int) -> Dict:
    space = Dict(
        observation=Box(0, 1, (OBSERVATION_SIZE,), np.float32),
        action_mask=Box(0, 1, (NUM_ACTIONS,), np.int8),
    )
    if history:
        space["history"] = Box(0, NUM_EVENTS - 1, (history,), np.int16)
    return space


def _seed_after(seed: int) -> int:
    return int.from_bytes(blake2b(seed.to_bytes(8), digest_size=8).digest())
