"""An OpenEnv server on this machine. Each WebSocket session plays matches of its own."""

import argparse
from functools import partial

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

from maumau_agents import TextEnv


class Reply(Action):
    message: str


class Prompt(Observation):
    text: str


class MauMau(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, rules="prsi", **options):
        super().__init__()
        self._env, self._state = TextEnv(rules, **options), State()

    def reset(self, seed=None, episode_id=None, **_):
        text, info = self._env.reset(seed=seed)
        self._state = State(episode_id=episode_id)
        return Prompt(text=text, metadata=info)

    def step(self, action, timeout_s=None, **_):
        text, reward, over, _, info = self._env.step(action.message)
        self._state.step_count += 1
        return Prompt(text=text, reward=reward, done=over, metadata=info)

    @property
    def state(self):
        """Clients can read it, so it holds no card and no seed."""
        return self._state

    def close(self):
        self._env.close()


def make_app(sessions=64, **options):
    """Unlike `create_app`, this never starts Gradio, which sends usage data."""
    return create_fastapi_app(partial(MauMau, **options), Reply, Prompt, sessions)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--rules", default="prsi", help="a preset")
    parser.add_argument("--opponent", default="builtin:greedy")
    parser.add_argument("--reward", default="win", choices=["win", "points", "advantage"])
    options = vars(parser.parse_args())
    port = options.pop("port")
    uvicorn.run(make_app(**options), host="127.0.0.1", port=port)
