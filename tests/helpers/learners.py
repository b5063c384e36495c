"""A tiny learner without a run around it."""

from maumau_agents import TrainSettings, make_agent
from maumau_agents.training.ppo.learner import PPO
from maumau_agents.training.ppo.model import initial_agent
from maumau_agents.training.resolve import resolve_settings
from tiny_runs import SHORT, TINY


def learner(kind=PPO, **settings):
    sizes = SHORT if "start_from" in settings else TINY
    run = resolve_settings(TrainSettings("unused", **sizes | {"opponent": "self"} | settings))
    opponents = [make_agent(name, run.rules, 0) for name in run.named_opponents]
    return kind(run, 0, opponents, initial_agent(run, 0))
