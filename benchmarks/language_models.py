"""The figures of docs/language-models.md. It needs examples/requirements.txt.

`tokens` and `smollm2` download that model from Hugging Face.
"""

import argparse
import csv
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from figures import ROOT, SEED, machine, store

from maumau_agents import TextEnv, make_agent
from maumau_env import action_name

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
AGENTS = "random", "greedy", "champion-v3"


def episodes(env, name, number):
    """For each episode of that agent against `greedy`: its texts, replies and rewards."""
    agent = make_agent(name, env.rules, SEED)
    for seed in range(SEED, SEED + number):
        text, info = env.reset(seed=seed)
        texts, replies, rewards = [text], [], []
        while info["legal_moves"]:
            seen = env.game.observe(info["seat"]), env.game.action_mask(info["seat"])
            replies.append(f"Move: {action_name(agent.act(*(part[None] for part in seen))[0])}")
            text, reward, _, _, info = env.step(replies[-1])
            texts.append(text)
            rewards.append(reward)
        yield texts, replies, rewards


def tokens(number=1000):
    from tokenizers import Tokenizer

    tokenizer, rows = Tokenizer.from_pretrained(SMOLLM2), []
    for name in AGENTS:
        counts = []
        for texts, replies, _ in episodes(TextEnv("prsi"), name, number):
            read, written = (sum(map(len, tokenizer.encode_batch(x))) for x in (texts, replies))
            counts.append([len(replies), read, read + written])
        rows.append([f"`{name}`", *(f"{median:.0f}" for median in np.median(counts, axis=0))])
    header = ["the model plays as", "choices", "tokens of the texts", "with the replies"]
    method = (
        f"Medians of {number:,} `prsi` episodes against `greedy`, rules included, by SmolLM2's "
        "tokenizer and without a chat template."
    )
    store("text_tokens", header, rows, method)


def advantage(number=60):
    env, rows = TextEnv("prsi", reward="advantage", samples=32), []
    for name in AGENTS:
        paid = [(sum(rewards), len(rewards)) for *_, rewards in episodes(env, name, number)]
        sums, moves = np.transpose(paid)
        mean = sums.sum() / moves.sum()
        margin = 2 * (sums - mean * moves).std(ddof=1) / moves.mean() / number**0.5
        span = f"{mean:.3f} ({mean - margin:.3f} to {mean + margin:.3f})"
        rows.append([f"`{name}`", f"{moves.sum():.0f}", span])
    method = (
        f"{number} `prsi` episodes each against `greedy`, judged by `{env.guide.name}` with "
        "`samples=32`. The 95% intervals take an episode as one sample."
    )
    store("text_advantage", ["player", "moves", "mean reward of a move"], rows, method)


def training(figure, matches, flags=""):
    with TemporaryDirectory() as scratch:
        out = Path(scratch) / "run"
        command = [sys.executable, "examples/language_models/train_grpo.py", *flags.split()]
        command += ["--out", out, "--matches", str(matches), "--test-seed", str(SEED)]
        subprocess.run(command, cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)
        points = list(csv.DictReader((out / "curve.csv").read_text().splitlines()))
    rows = []
    for point in points:
        stage, steps = point.pop("stage"), int(point.pop("steps"))
        at = {key: float(value) for key, value in point.items()}
        wins = f"{at['win_rate']:.1%} ({100 * at['low']:.1f} to {100 * at['high']:.1f})"
        label = f"{stage}, {steps:,} steps" if steps else stage
        rows.append([label, f"{at['seconds']:.0f} s", f"{at['unusable']:.1%}", wins])
    header = ["model", "CPU so far", "unusable replies", "wins against `greedy`"]
    method = (
        f"One run on one thread{f', with `{flags}`' if flags else ''}. A row is {matches:,} `prsi` "
        f"matches on seed {SEED}, with its 95% interval; an unusable reply is a random move. "
        f"Measured with TRL {version('trl')} on {machine()}."
    )
    store(figure, header, rows, method)


FIGURES = {
    "tokens": tokens,
    "advantage": advantage,
    "small": lambda: training("text_training", 2000),
    "smollm2": lambda: training(
        "text_smollm2",
        10,
        f"--model {SMOLLM2} --reply-tokens 8 --warm-matches 4 --warm-rate 2e-4 --steps 6 "
        "--rate 1e-5 --positions 2 --replies 4 --points 1",
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=FIGURES)
    FIGURES[parser.parse_args().figure]()
