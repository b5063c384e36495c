"""`maumau export`"""

import argparse
from pathlib import Path

from maumau_env import write_atomically

from .._util.outputs import check_output
from .options import add_rules, rules_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help="a built-in network, an agent file or a run")
    parser.add_argument(
        "--onnx", type=Path, required=True, metavar="FILE", help="the file to write"
    )
    add_rules(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..players.loading.factory import factory_for, network_of
    from ..players.networks.onnx import to_onnx

    factory = factory_for(arguments.agent)
    rules = rules_from(arguments, agents=[factory])
    network = network_of(arguments.agent, rules)
    if network.custom:
        raise ValueError(
            f"{factory.name} is a network of your own, and only our perceptrons can be exported. "
            "docs/onnx.md says how to write a model with torch."
        )
    check_output(arguments.onnx, "onnx", [arguments.agent])
    write_atomically(arguments.onnx, to_onnx(network, rules))
    print(f"Wrote {factory.under(rules).full_name} to {arguments.onnx}.")
