"""The measurements as tables and a chart. Each is an array with one value per round."""

import io
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

import numpy as np
from contenders import CONTENDERS, GAMES
from figures import machine
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from training_time import LEARNERS, PARTS

COLOURS = {"maumau": "#1b7f5c", "peer": "#8a8f98", "limit": "#d5d8dc"}
PACKAGES = ["numpy", "numba", "open_spiel", "rlcard", "pettingzoo", "pgx", "jax"]


def _number(value):
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:g}"


def _spread(values):
    return f"{_number(min(values))} to {_number(max(values))}" if len(values) > 1 else "one run"


def _speeds(measured):
    peer, rows = measured.get("open_spiel"), []
    for name, contender in CONTENDERS.items():
        if (rates := measured.get(name)) is not None:
            ratio = "" if peer is None else _number(np.median(rates / peer))
            median = _number(np.median(rates))
            rows.append([contender.label, contender.observation, median, _spread(rates), ratio])
    return ["environment", "observation", "steps/s", "range", "times OpenSpiel"], rows


def _figures(measured, long_run):
    """Each row: what it is, its bound, and a measurement or the quotient of two."""
    measured = {**measured, "games": GAMES, "megabyte": 1e6}
    for name, games in [("batch", 1), ("batch x10", 10), ("batch x100", 100)]:
        if name in measured:
            measured[f"{name} step"] = games * GAMES / measured[name]
    ten, hundred = f"{10 * GAMES:,} games", f"{100 * GAMES:,} games"
    figures = [
        ("`Batch` / OpenSpiel", "35 or more", "batch", "open_spiel"),
        ("Gymnasium against `greedy` / OpenSpiel", "5 or more", "gymnasium", "open_spiel"),
        (
            "Gymnasium against `champion` / OpenSpiel",
            "1 or more",
            "gymnasium, champion",
            "open_spiel",
        ),
        ("SB3 against `greedy` / OpenSpiel", "3 or more", "sb3", "open_spiel"),
        ("`Game` / OpenSpiel", "1 or more", "game", "open_spiel"),
        ("`maumau_v0` / OpenSpiel", "0.7 or more", "aec", "open_spiel"),
        ("`maumau_v0` / PettingZoo tic-tac-toe", "10 or more", "aec", "tictactoe"),
        ("`maumau_env.jax` / Pgx Leduc", "3 or more", "jax", "pgx"),
        ("`maumau_env.jax` / `Batch`", "", "jax", "batch"),
        (f"Two threads / one, {GAMES:,} games", "1.5 or more", "batch, 2 threads", "batch"),
        (f"Two threads / one, {ten}", "", "batch x10, 2 threads", "batch x10"),
        ("`Batch` with `history=64` / without", "0.67 or more", "history", "batch"),
        ("Evaluating `expert-v1` against `greedy`, matches/s", "", "evaluation", None),
        ("Self-play training, choices/s", "", "self-play", None),
        ("Start Python, import and make a first step, s", "under 1.5", "first step", None),
        ("The same, until Python has shut down, s", "", "exit", None),
        ("`maumau --help`, s", "under 0.5", "help", None),
        ("Compile the whole engine with an empty cache, s", "under 30", "cold compile", None),
        (f"Time, {ten} / {GAMES:,}", "12 or less", "batch x10 step", "batch step"),
        (f"Time, {hundred} / {10 * GAMES:,}", "12 or less", "batch x100 step", "batch x10 step"),
        (f"Memory, {ten} / {GAMES:,}", "12 or less", "bytes x10", "bytes"),
        ("Bytes per game in a batch", "under 2,500", "bytes", "games"),
        (f"Growth of the process over {long_run:,} steps, MB", "none", "growth", "megabyte"),
    ]
    rows = []
    for label, goal, top, bottom in figures:
        if top in measured and (bottom is None or bottom in measured):
            values = measured[top] / measured.get(bottom, 1)
            rows.append([label, _number(np.median(values)), _spread(values), goal])
    return ["figure", "median", "range", "bound"], rows


def _training(measured):
    learners = (name for name in LEARNERS if name in measured)
    rows = [[name, *(f"{share:.0%}" for share in measured[name])] for name in learners]
    return ["a training run's time", *PARTS], rows


def tables(measured, long_run):
    """Each as a name, a header, its rows and its method."""
    versions = []
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions.append(f"{package} {version(package)}")
    yield "speed", *_speeds(measured), f"Measured on {machine()}, with {', '.join(versions)}."
    yield "ratios", *_figures(measured, long_run), "Every release must keep each bound."
    yield "training_time", *_training(measured), "The game includes the opponent."


def chart(measured):
    """A PNG. Dots, since a bar's length means nothing on a logarithmic axis."""
    shown = (name for name, each in CONTENDERS.items() if name in measured and each.kind in COLOURS)
    names = sorted(shown, key=lambda name: np.median(measured[name]))
    figure = Figure(figsize=(8.5, 0.32 * len(names) + 1), layout="constrained")
    axes, short = figure.subplots(), EngFormatter(sep=" ")
    for row, name in enumerate(names):
        rates, colour = measured[name], COLOURS[CONTENDERS[name].kind]
        axes.hlines(row, min(rates), max(rates), colour, linewidth=2)
        axes.plot(np.median(rates), row, "o", color=colour, markersize=8)
        label = short(float(f"{np.median(rates):.3g}"))
        axes.annotate(label, (max(rates), row), (9, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(names)), [CONTENDERS[name].label.replace("`", "") for name in names])
    axes.set(xscale="log", xlabel="steps per second: median and range, maumau in green")
    axes.xaxis.set_major_formatter(short)
    axes.margins(x=0.17)
    axes.grid(color="#ececec")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=120)
    return picture.getvalue()
