"""`maumau review`"""

import argparse

from maumau_env import Record
from maumau_env._util.checks import as_index

from ..analysis.review import MATCHES, BotReview, Review, review, review_bot
from ..players.loading.folders import AGENT_SUFFIXES, is_training_folder
from ..players.loading.spec import parse_agent
from . import measuring
from .options import add_rules, add_seed, bot_options, rules_from, typed_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("subject", metavar="RECORD|BOT", help=f"a saved match, or {measuring.AGENT_FORMS}")
    add("--guide", metavar="AGENT", help="who plays on (default: the champion, or expert-v2)")
    add_seed(parser)
    measuring.add_faults(parser)
    measuring.add_outputs(parser)
    add = parser.add_argument_group("for a saved match").add_argument
    add("--seat", type=int, metavar="N", help="whose moves (default: yours, or else 0)")
    add("--match", type=int, metavar="N", help="which match of several, from 0")
    add("--samples", type=int, metavar="N", help="games for each move (default: by the position)")
    add = parser.add_argument_group("for a bot").add_argument
    add("--matches", type=int, metavar="N", help=f"to play against the guide (default: {MATCHES})")
    add_rules(parser)


def run(arguments: argparse.Namespace) -> None:
    named = [name for name in (arguments.subject, arguments.guide) if name]
    measuring.check_outputs(arguments, named)
    with measuring.publishing_partial(arguments):
        result = _of_match(arguments) if _is_record(arguments) else _of_bot(arguments, named)
    measuring.publish(result, arguments)


def _is_record(arguments: argparse.Namespace) -> bool:
    """A record may have any name, so a file that can be no agent is taken for one."""
    spec = parse_agent(arguments.subject)
    suffix = spec.path.suffix.lower()
    if suffix == ".maumau":
        return spec.kind != "cmd"
    if arguments.matches is not None or spec.kind != "path" or not spec.exists:
        return False
    if spec.path.is_dir():
        return any(spec.path.glob("*.maumau")) and not is_training_folder(spec.path)
    return suffix not in (*AGENT_SUFFIXES, ".cmd")


def _of_match(arguments: argparse.Namespace) -> Review:
    if typed_rules(arguments):
        raise ValueError("A record has its own rules: --preset, --players, --rule are for a bot.")
    if arguments.matches is not None or arguments.on_error == "forfeit":
        raise ValueError("--matches and --on-error are for a bot, not for a record.")
    try:
        record = Record.load(arguments.subject, arguments.match or 0)
        players = record.players or ()
        own = players.index("you") if "you" in players else 0
        seat = own if arguments.seat is None else arguments.seat
        as_index("seat", seat, record.rules.num_players)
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


def _of_bot(arguments: argparse.Namespace, agents: list[str]) -> BotReview:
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
