"""The networks that a run starts from."""

import numpy as np

from maumau_env import RulesLike, as_rules

from ..players.agent_file import AgentFile, read_agent_bytes
from ..players.builtin import builtin_network
from ..players.encoding import NUM_CHOICES, Encoding
from ..players.names import builtin_name


def start_named(name: str, rules: RulesLike) -> AgentFile:
    """A built-in network or an agent file, fitted to the table if it is for another."""
    table, builtin = as_rules(rules), builtin_name(name)
    start = builtin_network(builtin, table) if builtin else None
    start = start or AgentFile.from_bytes(read_agent_bytes(name), name)
    if start.rules.num_players == table.num_players:
        return start
    # The policy alone carries over. At first it ignores the seats that are new to it.
    (weight, bias), *others = start.networks["policy"]
    old, new = start.encoding, Encoding(table.num_players, start.fields)
    shared = (
        old.positions[: old.size - NUM_CHOICES, None] == new.positions[: new.size - NUM_CHOICES]
    )
    first = np.hstack([weight[:, :NUM_CHOICES], weight[:, NUM_CHOICES:] @ shared])
    return AgentFile(table, start.fields, {"policy": [(first, bias), *others]})
