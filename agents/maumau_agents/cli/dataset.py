"""`maumau dataset`"""

import argparse
from pathlib import Path

from maumau_env._util.text import printable

from .measuring import AGENT_FORMS
from .options import add_bot_options, add_rules, add_seed, bot_options, rules_from, typed_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("agents", nargs="+", metavar="AGENT", help=f"seated at random: {AGENT_FORMS}")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for shards and card")
    add("--matches", type=int, default=10_000, metavar="N", help="in all (default: 10000)")
    add_rules(parser)
    add_seed(parser, default=None)
    add("--epsilon", type=float, default=0.0, metavar="X", help="the share of random choices")
    add("--skip-forced", action="store_true", help="leave out the moves that had no alternative")
    add("--chat", action="store_true", help="write chat transcripts, for a language model")
    add(
        "--reward",
        type=str.lower,
        choices=("win", "points"),
        default="win",
        help="what the rewards and returns count (default: win)",
    )
    add("--resume", action="store_true", help="go on with the same command, after an interruption")
    add_bot_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ..datasets import write_dataset
    from ..reporting import blocked_note

    card = write_dataset(
        arguments.agents,
        arguments.out,
        rules_from(arguments, agents=arguments.agents) if typed_rules(arguments) else None,
        arguments.matches,
        arguments.seed,
        epsilon=arguments.epsilon,
        skip_forced=arguments.skip_forced,
        chat=arguments.chat,
        reward=arguments.reward,
        resume=arguments.resume,
        progress=True,
        **bot_options(arguments),
    )
    size = sum(shard.stat().st_size for shard in arguments.out.glob("*.parquet"))
    counts = f"{card['matches']:,} matches, {card['rows']:,} rows, {size / 1e6:,.1f} MB"
    blocked = blocked_note(card.get("blocked_rounds", 0), card.get("rounds", 0))
    summary = f"Wrote {arguments.out}: {counts}. Its seed is {card['seed']}. {blocked}"
    print(printable(summary.strip()))
