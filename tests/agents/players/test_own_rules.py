"""Where no rules are given, those of the named runs hold."""

import argparse
from dataclasses import replace

import pytest

from maumau_agents import make_agent
from maumau_agents.cli.options import add_rules, rules_from
from maumau_agents.players.baselines.registry import shipped_network
from maumau_agents.players.loading.factory import rules_for
from maumau_env import Rules

PRSI = Rules.preset("prsi", num_players=3)


@pytest.fixture(autouse=True)
def _runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rules in ("prsi3", PRSI), ("short3", replace(PRSI, hand_size=3)):
        (tmp_path / name).mkdir()
        network = replace(shipped_network("champion-v2", rules), rules=rules)
        (tmp_path / name / "agent.safetensors").write_bytes(network.to_bytes())


def typed(words, *agents, base=None):
    parser = argparse.ArgumentParser()
    add_rules(parser)
    return rules_from(parser.parse_args(words.split()), base, agents)


def test_a_run_brings_its_rules_and_a_built_in_brings_none():
    assert rules_for(["hoarder", "prsi3", "prsi3/agent.safetensors", len]) == PRSI
    assert rules_for(["hoarder", "champion-v2"]) == Rules()
    assert make_agent("prsi3").rules == PRSI


def test_given_rules_outrank_those_of_any_run():
    assert rules_for(["prsi3", "short3"], "standard") == Rules()
    assert make_agent("prsi3", "standard").rules == Rules()


def test_runs_that_disagree_are_refused_until_the_flags_settle_it():
    with pytest.raises(ValueError, match=r"prsi3 and short3 .* different rules \(hand_size\)"):
        typed("--players 4", "prsi3", "short3")
    assert typed("--rule hand_size=5", "prsi3", "short3") == replace(PRSI, hand_size=5)
    assert typed("--preset german", "prsi3", "short3") == Rules.preset("german", num_players=3)


def test_a_base_holds_only_without_a_run():
    assert typed("", "greedy", base=Rules(4)) == Rules(4)
    assert typed("", "greedy", "prsi3", base=Rules(4)) == PRSI
