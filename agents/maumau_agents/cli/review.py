"""`maumau review`"""

import argparse
import os
from pathlib import Path

from maumau_env import Record

from ..analysis.review import MATCHES, BotReview, Review, review, review_bot
from ..players.loading.folders import is_training_folder
from ..players.loading.spec import parse_agent
from . import measuring
from .options import add_rules, add_seed, bot_options, rules_from, typed_rules

_AGENT_FILES = (".zip", ".safetensors", ".onnx", ".cmd")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("subject", metavar="RECORD|BOT", help=f"a saved match, or {measuring.AGENT_FORMS}")
    add(
        "--guide",
        metavar="AGENT",
        help="who plays on (default: the champion of the rules, or expert-v2)",
    )
    add_seed(parser)
    measuring.add_faults(parser)
    measuring.add_outputs(parser)
    add = parser.add_argument_group("for a saved match").add_argument
    add("--seat", type=int, metavar="N", help="whose moves (default: yours, or else 0)")
    add("--match", type=int, metavar="N", help="which match of several, from 0")
    add(
        "--samples",
        type=int,
        metavar="N",
        help="sampled games for each move (default: fewer, the larger the hands)",
    )
    for_a_bot = parser.add_argument_group("for a bot")
    for_a_bot.add_argument(
        "--matches", type=int, metavar="N", help=f"to play against the guide (default: {MATCHES})"
    )
    add_rules(parser)


def run(arguments: argparse.Namespace) -> None:
    named = [name for name in (arguments.subject, arguments.guide) if name]
    measuring.check_outputs(arguments, named)
    with measuring.publishing_partial(arguments):
        result = (
            _review_match(arguments) if _is_record(arguments) else _review_bot(arguments, named)
        )
    measuring.publish(result, arguments)


def _is_record(arguments: argparse.Namespace) -> bool:
    """A record may have any name, so a file that can be no agent is taken for one."""
    path = Path(arguments.subject)
    if path.suffix.lower() == ".maumau":
        return True
    if arguments.matches is not None or parse_agent(arguments.subject).kind != "path":
        return False
    if os.path.isdir(path):  # noqa: PTH112, for `Path`'s fails on a very long name.
        return any(path.glob("*.maumau")) and not is_training_folder(path)
    return os.path.exists(path) and path.suffix.lower() not in _AGENT_FILES  # noqa: PTH110


def _review_match(arguments: argparse.Namespace) -> Review:
    if typed_rules(arguments):
        raise ValueError(
            "A record has its own rules. --preset, --players and --rule are for a bot."
        )
    if arguments.matches is not None:
        raise ValueError("--matches is for a bot, not for a record.")
    try:
        record = Record.load(arguments.subject, arguments.match or 0)
        players = record.players or ()
        own = players.index("you") if "you" in players else 0
        seat = own if arguments.seat is None else arguments.seat
        record.game(0).observe(seat)
    except IndexError as error:
        raise ValueError(error) from None
    return review(
        record,
        seat,
        arguments.guide,
        arguments.seed,
        samples=arguments.samples,
        progress=True,
        **bot_options(arguments),
    )


def _review_bot(arguments: argparse.Namespace, agents: list[str]) -> BotReview:
    if (arguments.seat, arguments.match, arguments.samples) != (None, None, None):
        raise ValueError(
            f"--seat, --match and --samples are for a record, not for {arguments.subject}."
        )
    return review_bot(
        arguments.subject,
        MATCHES if arguments.matches is None else arguments.matches,
        rules_from(arguments, agents=agents),
        arguments.guide,
        arguments.seed,
        progress=True,
        **measuring.faults_from(arguments),
    )
