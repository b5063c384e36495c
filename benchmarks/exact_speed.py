"""Our exact best response beside OpenSpiel's, on `tiny`: their values and their CPU time.

OpenSpiel takes its fastest way: its C++ solver on a cached tree, with the agent's probabilities
handed over as a table, free of charge.
"""

import argparse
import time

import pyspiel
from figures import store

from maumau_agents import exploitability
from maumau_agents.openspiel import as_policy


def timed(function, *arguments):
    began = time.process_time()
    return function(*arguments), time.process_time() - began


def one_of_each_information_state(tree):
    found, states = {}, [tree.new_initial_state()]
    while states:
        state = states.pop()
        states += map(state.child, state.legal_actions())
        if state.current_player() >= 0:
            found[state.information_state_string()] = state
    return found


def openspiels_win_rates(tree, table):
    root = tree.new_initial_state()
    responses = (pyspiel.TabularBestResponse(tree, seat, table) for seat in range(2))
    return [(response.value_from_state(root) + 1) / 2 for response in responses]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=["random", "greedy", "champion-v1"])
    parser.add_argument("--turns", type=int, default=4, help="max_round_turns")
    arguments = parser.parse_args()
    game = pyspiel.load_game("maumau", {"preset": "tiny", "max_round_turns": arguments.turns})
    tree = pyspiel.load_game(f"cached_tree(game={game})")
    _, building = timed(pyspiel.UniformRandomPolicy, tree)  # It visits every node.
    states = one_of_each_information_state(tree)
    rows = []
    for agent in arguments.agents:
        policy = as_policy(game, agent)
        table = {key: [*policy.action_probabilities(each).items()] for key, each in states.items()}
        expected, solving = timed(openspiels_win_rates, tree, table)
        exploitability(agent, game.rules)  # Loads the compiled code.
        result, ours = timed(exploitability, agent, game.rules)
        gap = max(abs(a - b) for a, b in zip(result.win_rates, expected, strict=True))
        rows.append([f"`{agent}`", f"{gap:.0e}", f"{(building + solving) / ours:.0f}"])
    header = ["agent", "largest difference from OpenSpiel's win rates", "times as fast"]
    method = (
        "Beside `TabularBestResponse` on `tiny`, by processor time with the building of its tree."
    )
    store("exact_speed", header, rows, method)


if __name__ == "__main__":
    main()
