"""The suite, runs of its tasks by any algorithm, and their scores."""

import csv
import importlib
import json
import random
import re
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

from maumau_agents import RunWriter, benchmark, compare, evaluate, with_routine
from maumau_agents._util.seeds import fork_rng
from maumau_agents.benchmarking import suite
from maumau_agents.cli import main
from maumau_agents.players.baselines.registry import full_name
from maumau_agents.training import run as training
from maumau_agents.training.run_log import RunLog
from maumau_agents.training.settings import TrainSettings
from maumau_agents.training.tasks import SEEDS, SUITE, TASKS
from maumau_env import MAU, MAU_MAU, Batch, Rules
from sample_bots import Fixed
from short_tasks import shortened
from tiny_runs import ROLLOUT, ROOT, TINY, TINY_FLAGS, contents, saved, tiny

DATA, LOG = ROOT / "tests" / "data", "maumau-run.json"
BUDGET = 3 * ROLLOUT + 5


@pytest.fixture
def short(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(suite, "BASELINES", tmp_path / "shipped")
    for name, task in list(TASKS.items()):
        monkeypatch.setitem(TASKS, name, shortened(task, BUDGET))


def write_runs(folder, agents, task="timed"):
    for seed, agent in enumerate(agents):
        run = RunWriter(f"{folder}/seed-{seed}", task, seed)
        run.report(10, "random", matches=4)
        run.report(100, agent, matches=4)
        run.finish(100, agent)


def edit(folder, **changes):
    Path(folder, LOG).write_text(json.dumps(saved(folder, LOG) | changes))


def refusal(capsys, *words):
    capsys.readouterr()
    assert main(list(words)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_the_suite_never_changes():
    pinned = json.loads((DATA / f"suite-{SUITE}.json").read_text())
    assert (list(pinned), list(SEEDS)) == (list(TASKS), [0, 1, 2, 3, 4])
    for task, stored in zip(TASKS.values(), pinned.values(), strict=True):
        assert Rules.from_dict(stored.pop("rules")) == task.rules
        assert stored == task.to_dict() | {deals: task.seed(deals) for deals in ("tuning", "test")}
        assert all(re.fullmatch(r"greedy|\w+-v\d", name) for name in task.opponents)
        row = f"| `{task.name}` | {task.seed('tuning')} | {task.seed('test')} |"
        assert row in (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_has_all_its_baselines_and_a_reference(task):
    result = benchmark(task=task.name)
    *baselines, reference = result.entries
    names = ["ppo", "mmd", "league"] + ["nfsp", "mccfr"] * task.exact
    assert [entry.name for entry in baselines] == [f"{name} (baseline)" for name in names]
    assert {len(entry.scores) for entry in baselines} == {5} and not result.cautions
    assert reference.name == f"{full_name('champion', task.rules)} (outside the budget)"
    if task.name in ("duel", "table"):
        assert all(entry.blocked_rounds < 0.001 * entry.rounds for entry in baselines)
    assert sum(file.stat().st_size for file in suite.BASELINES.glob("*")) < 10**6


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_the_shipped_runs_are_those_of_todays_recipes_and_defaults(task, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    script = importlib.import_module("baselines")
    for name, method in suite.stored(task)["methods"].items():
        if name in script.RECIPES:
            assert script.is_shipped(task, name)
            today = TrainSettings.load(name, out="run", task=task.name, **method["settings"])
            for run in method["runs"]:
                assert run["method"].items() <= today.with_defaults().to_dict().items()


def test_measuring_leaves_the_global_generators_to_the_training(short):
    class Seeding:
        def seed(self, seed):
            random.seed(seed), np.random.seed(seed % 2**32), torch.manual_seed(seed)  # noqa: NPY002

        def act(self, observations, action_masks):
            return (torch.rand(action_masks.shape).numpy() * action_masks).argmax(axis=1)

    def draws():
        return random.random(), np.random.random(), torch.rand(1).item()  # noqa: NPY002

    with fork_rng(1):
        untouched = draws()
    with fork_rng(1):
        run = RunWriter("run", "timed", 1)
        run.report(10, Seeding(), matches=4)
        run.finish(20, Seeding())
        assert draws() == untouched


@pytest.mark.slow
@pytest.mark.parametrize(("recipe", "updates"), [("ppo", 3), ("league", 2)])
def test_our_learner_keeps_to_a_task_and_takes_its_test_once(short, monkeypatch, recipe, updates):
    def stopping(*_, **__):
        raise KeyboardInterrupt

    command = ["train", "--task=Table", f"--config={recipe}", "--out=run", "--resume", *TINY_FLAGS]
    command += ["--reports=1", "--report-matches=4", "--threads=1"]
    with monkeypatch.context() as patched:
        patched.setattr(training, "take_test", stopping)
        assert main(command) == 130
    assert main(command) == 0
    monkeypatch.setattr(training, "take_test", stopping)
    assert main(["train", "--out=run", "--resume"]) == 0
    log, task = RunLog.load(Path("run", LOG)), TASKS["table"]
    assert (log.steps, log.finished, log.rules) == (updates * ROLLOUT, True, task.rules)
    assert [tuple(report["wins"]) for report in log.reports] == [task.opponents]
    as_run, as_agent = benchmark(["run", "run/agent.safetensors"]).entries
    assert as_agent.name == "run/agent.safetensors (outside the budget)"
    assert list(as_run.figures) == ["mean", "worst", "attack", *task.opponents]
    assert all(
        as_run.figures[key].value == pytest.approx(as_agent.figures[key].value)
        for key in as_run.figures
    )
    assert as_run.figures["mean"].ci95 is None and as_agent.figures["mean"].ci95


@pytest.mark.slow
def test_a_run_that_has_met_the_test_deals_cannot_go_on(short, capsys):
    assert main(["train", "--task=timed", "--out=run", f"--steps={ROLLOUT}", *TINY_FLAGS]) == 0
    before = contents("run")
    assert "test deals" in refusal(capsys, "train", "--out=run", "--resume", f"--steps={BUDGET}")
    assert contents("run") == before


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--players=3", "other rules: num_players"),
        ("--opponent=greedy", "from nothing"),
        ("--start-from=champion", "from nothing"),
        ("--lookahead=1", "no lookahead"),
        ("--minutes=1", "a budget in steps"),
        (f"--steps={BUDGET + 1}", f"to {BUDGET}"),
        (f"--steps={ROLLOUT - 1}", f"from {ROLLOUT}"),
    ],
)
def test_training_that_would_break_a_task_is_refused(short, capsys, flag, cause):
    assert cause in refusal(capsys, "train", "--task=duel", "--out=run", *TINY_FLAGS, flag)
    assert not Path("run").exists()


def test_a_written_run_is_measured_with_calls_by_rule_on_the_deals_of_its_purpose(short):
    run, task = RunWriter("run", "timed", 0), TASKS["timed"]
    silent = Fixed(likes={MAU: -1, MAU_MAU: -1})
    report, test = run.report(1, "expert-v2", matches=40), run.finish(2, silent)
    tuning = evaluate("expert-v2", task.opponents, task.rules, 40, task.seed("tuning"))
    assert [rate for rate, *_ in report["wins"].values()] == [r.win_rate for r in tuning]
    assert test["seed"] == task.seed("test") != task.seed("tuning")
    assert (
        sum(r["calls"] for r in test["results"])
        > 0
        == sum(r["missed_calls"] for r in test["results"])
    )
    assert test["mean"][1] < test["mean"][0] < test["mean"][2]


@pytest.mark.slow
def test_the_attack_asks_an_agent_with_probabilities_in_its_sampled_games(short, monkeypatch):
    # How often it asks depends on the networks that look ahead.
    monkeypatch.setitem(TASKS, "duel", replace(TASKS["duel"], attack="champion-v1"))
    asked = []

    class Counted(Fixed):
        def act(self, observations, action_masks):
            asked.append(len(observations))
            return super().act(observations, action_masks)

    class Open(Counted):
        def probabilities(self, observations, action_masks):
            return np.eye(41)[self.act(observations, action_masks)]

    assert "attack" not in RunWriter("a", "duel", 0).finish(1, Counted())
    in_real_matches = sum(asked)
    assert "attack" in RunWriter("b", "duel", 0).finish(1, Open())
    assert sum(asked) > 3 * in_real_matches


def test_a_writer_loses_nothing_and_stops_at_the_budget(short):
    run = RunWriter("run", "timed", 0, method={"sizes": (1, 2)})
    for steps in 10, 20, 30:
        run.report(steps, "random", matches=2)
    tiny("ours")
    before = contents(".")
    for mistake, cause in [
        (lambda: run.report(BUDGET + 1, "random"), "pass the task's budget"),
        (lambda: run.finish(BUDGET + 1, "random"), "pass the task's budget"),
        (lambda: run.report(5, "random"), "steps must be from 30"),
        (lambda: RunWriter("run", "timed", 0), "resume or overwrite"),
        (lambda: RunWriter("run", "timed", 0, resume=True), "another method"),
        (lambda: RunWriter("ours", "timed", 0, overwrite=True), "a run of maumau train"),
        (lambda: RunWriter(".", "timed", 0), "holds other runs"),
        (lambda: RunWriter("new", "dual", 0), "one of small, duel"),
        (lambda: tiny("run", overwrite=True), "not written over"),
    ]:
        with pytest.raises(ValueError, match=cause):
            mistake()
    assert contents(".") == before
    resumed = RunWriter("run", "timed", 0, method={"sizes": (1, 2)}, resume=True)
    resumed.report(20, "random", matches=2)
    resumed.finish(25, "random")
    assert [report["steps"] for report in saved("run", LOG)["reports"]] == [10, 20]
    with pytest.raises(ValueError, match="is finished"):
        resumed.finish(26, "expert")


def test_of_two_writers_in_one_folder_the_first_stops(short):
    first, second = RunWriter("run", "timed", 0), RunWriter("run", "timed", 1)
    second.finish(1, "random")
    before = contents(".")
    with pytest.raises(ValueError, match="Another run has taken"):
        first.report(1, "random", matches=2)
    assert contents(".") == before


def test_a_method_that_ignores_its_seed_gets_no_interval(short):
    write_runs("same", ["expert-v1", "expert-v1"])
    write_runs("other", ["greedy", "random"])
    result, compared = benchmark(["same", "other"]), compare(["same", "other"])
    assert [entry.figures["mean"].ci95 is None for entry in result.entries] == [True, False]
    assert [group.ci95 is None for group in compared.groups] == [True, False]
    assert "one agent twice" in result.cautions[0] and not result.differences


def test_a_curve_is_never_named_for_another_version_of_its_opponent(short):
    tiny("run", reports=1, report_matches=2)
    for opponent, drawn in ("expert-v2", "expert-v2"), ("expert-v1", "greedy"):
        assert f"won against {drawn}".encode() in compare(["run"], opponent, matches=2).curves()


@pytest.mark.parametrize(("task", "chance"), [("timed", 7.5 / 9), ("small", 1.5 / 9)])
def test_the_intervals_and_the_chance_are_those_of_the_seeds(short, task, chance):
    scores = {"a": [0.5, 0.6, 0.7], "b": [0.4, 0.45, 0.6]}
    write_runs("first", ["greedy"], task)
    for name, seed in ((name, seed) for name in scores for seed in range(3)):
        folder, value = shutil.copytree("first/seed-0", f"{name}/{seed}"), scores[name][seed]
        own = {"mean": [value, 0, 1], "best_response": (1 + value) / 2}
        edit(folder, seed=seed, test=saved(folder, LOG)["test"] | own)
    result = benchmark(["a", "b"])
    value, ci95 = next(iter(result.entries[0].figures.values()))
    assert (value, *ci95) == pytest.approx((0.6, *stats.t.interval(0.95, 2, 0.6, 0.1 / 3**0.5)))
    (lead,) = result.differences
    welch = stats.ttest_ind(*scores.values(), equal_var=False).confidence_interval()
    assert (lead.chance, lead.clear, lead.ci95) == (
        pytest.approx(chance),
        False,
        pytest.approx(welch),
    )
    assert "a has the seeds [0, 1, 2]" in result.cautions[0]
    for flaw in {"seed": 0}, {"method": {"width": 3}}, {"steps": 10}:
        edit(shutil.copytree("a/2", "c", dirs_exist_ok=True), **flaw)
        flawed = benchmark({"mixed": ["a/0", "c"], "b": "b"})
        assert flawed.differences == [] and "mixed has no interval" in flawed.cautions[0]
        assert {figure.ci95 for figure in flawed.entries[0].figures.values()} == {None}


def test_a_run_that_broke_the_protocol_is_refused(short, capsys):
    write_runs("good", ["greedy"])
    task, test = TASKS["timed"], saved("good/seed-0", LOG)["test"]
    for changes, cause in [
        ({"steps": BUDGET + 1}, f"pass the budget of {BUDGET}"),
        (
            {"rules": replace(task.rules, hand_size=4).to_dict()},
            "other rules than timed: hand_size",
        ),
        ({"task": TASKS["duel"].to_dict()}, "task duel, not timed"),
        ({"task": task.to_dict() | {"matches": 2}}, "has changed since, in matches"),
        ({"task": None}, "not trained with --task"),
        ({"test": None}, "has not finished"),
        ({"test": test | {"wins": {}}}, "it lacks 'greedy'"),
        ({"test": test | {"seed": task.seed("tuning")}}, "the task's test deals"),
        ({"test": test | {"matches": 4}}, "not the 40 matches"),
        ({"test": test | {"mean": [55, 54, 56]}}, "mean must be [rate, low, high]"),
        ({"test": test | {"best_response": float("nan")}}, "best_response must be"),
        ({"task": "timed"}, "JSON objects"),
        ({"method": None}, "JSON objects"),
        ({"seed": [0]}, "seed must be"),
        ({"reports": [{"wins": {}}]}, "it lacks 'steps'"),
        ({"version": 2}, "this release reads"),
    ]:
        edit(shutil.copytree("good/seed-0", "bad", dirs_exist_ok=True), **changes)
        assert cause in refusal(capsys, "benchmark", "good", "bad")
    assert "Name a task" in refusal(capsys, "benchmark", "greedy")
    assert "not written over" in refusal(capsys, "benchmark", "good", f"--json=good/seed-0/{LOG}")
    assert "not trained with --task" in refusal(capsys, "benchmark", str(DATA / "run-v2"))


@pytest.mark.slow
def test_the_command_writes_every_file_and_names_stay_text(short, capsys):
    write_runs("a", ["greedy", "expert-v1"])
    write_runs("b", ["random", Fixed()])
    flags = ["--json=s.json", "--csv=s.csv", "--latex=t.tex", "--curves=c.pdf"]
    for _ in range(2):  # Its own files are replaced.
        assert main(["benchmark", "@50%_=a", "b", "expert", *flags]) == 0
    printed, latex = capsys.readouterr().out, Path("t.tex").read_text()
    for text in printed, latex:
        assert "b has the seeds" in text and "expert (outside the budget)" in text
        assert re.search(r"To cite: maumau [\d.]+, suite maumau-1, task timed", text)
    assert r"@50\%\_ & 2 & 100 &" in latex
    stored, old = saved(".", "s.json"), saved(DATA, "benchmark-v1.json")
    assert old.keys() <= stored.keys()
    assert all(old[key][0].keys() <= stored[key][0].keys() for key in ("entries", "differences"))
    row = next(csv.DictReader(Path("s.csv").read_text().splitlines()))
    figures = stored["entries"][0]["figures"]
    assert (row["name"], float(row["ci95_high"])) == ("'@50%_", figures["mean"]["ci95"][1])
    rates = [figures[name]["value"] for name in TASKS["timed"].opponents]
    assert figures["worst"]["value"] <= min(rates) < np.mean(rates)
    assert figures["mean"]["value"] == pytest.approx(np.mean(rates))
    assert main(["benchmark", "--list"]) == 0
    assert re.findall(rf"^(\w+) +\d +{BUDGET} ", capsys.readouterr().out, re.M) == list(TASKS)


@pytest.mark.slow
def test_compare_reads_written_runs_as_if_it_had_played_their_agents(short, capsys):
    groups, task = {"a": ["expert-v1", "greedy"], "b": ["champion-v1", Fixed()]}, TASKS["timed"]
    for name, agents in groups.items():
        write_runs(name, agents)
    against = ["hoarder", "greedy"]
    stored = compare(["a", "b"], against)
    groups = {name: [*map(with_routine, agents)] for name, agents in groups.items()}
    played = compare(groups, against, task.rules, task.matches, task.seed("test"))
    assert (stored.groups, stored.differences) == (played.groups, played.differences)
    assert "keeps no agent" in stored.cautions[0]
    assert b"matches won against hoarder-v1" in stored.curves()
    assert main(["compare", "a", "b", "--json=c.json"]) == 0
    for words, cause in [
        (["--against=random"], "and not random"),
        (["--matches=50"], "matches and seed hold"),
        (["--preset=prsi"], "its rules"),
        (["expert"], "expert has not taken"),
    ]:
        assert cause in refusal(capsys, "compare", "a", *words)
    del (test := saved("a/seed-0", LOG)["test"])["results"]
    edit("a/seed-0", test=test)
    assert "lacks 'results'" in refusal(capsys, "compare", "a")


def test_stored_runs_of_each_release_open():
    old = compare([DATA / "run-v2"], matches=2)
    assert b"matches won against greedy" in old.curves()
    log = RunLog.load(DATA / "written-run-v1" / LOG)
    (group,) = compare([DATA / "written-run-v1"]).groups
    assert (group.win_rate, log.seed) == (log.test["wins"]["greedy"][0], 0)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["svg", "pdf", "png"])
def test_curves_replace_our_own_file_and_no_other(short, capsys, kind):
    from matplotlib.figure import Figure

    write_runs("a", ["greedy"])
    Figure((1, 1)).savefig(f"mine.{kind}")
    assert "not written over" in refusal(capsys, "benchmark", "a", f"--curves=mine.{kind}")
    Path(f"ours.{kind}").write_bytes(benchmark("a").curves(kind))
    assert main(["compare", "a", f"--curves=ours.{kind}"]) == 0
    assert len([*Path().glob(f"*.{kind}")]) == 2


@pytest.mark.slow
def test_the_agents_of_the_outside_baselines_are_openspiels_average_policies(monkeypatch):
    from open_spiel.python.pytorch.nfsp import MODE
    from open_spiel.python.rl_agent_policy import JointRLAgentPolicy

    from maumau_agents.openspiel import as_agent

    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    outside, made = importlib.import_module("openspiel_baselines"), []
    quick = outside.AverageAgent
    monkeypatch.setattr(outside, "AverageAgent", lambda *parts: made.append(parts))
    rules = Rules.preset("tiny")
    for algorithm, _, settings in outside.METHODS.values():
        list(algorithm(rules, [50 if algorithm is outside.nfsp else 500], 0, **settings))
    (game, learners, _), (_, solver, _) = made
    for learner in learners.values():
        learner._mode = MODE.AVERAGE_POLICY
    batch = Batch(rules, 100, seed=0, history=game.max_events)
    for _ in range(3):
        batch.step(batch.random_actions())
    rows = batch.observations, batch.action_masks, batch.histories
    policies = JointRLAgentPolicy(game, learners, use_observation=False), solver.average_policy()
    for parts, policy in zip(made, policies, strict=True):
        with fork_rng(0):
            expected = as_agent(game, policy).probabilities(*rows)
        assert np.allclose(quick(*parts).probabilities(*rows), expected, atol=1e-6)
        assert not np.allclose(expected, rows[1] / rows[1].sum(axis=1, keepdims=True), atol=1e-3)


@pytest.mark.slow
def test_the_script_tunes_runs_and_ships_the_baselines_and_goes_on(short, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    script, outside = map(importlib.import_module, ("baselines", "openspiel_baselines"))
    rules = Rules.preset("tiny", max_round_turns=1)
    monkeypatch.setitem(TASKS, "small", task := replace(TASKS["small"], rules=rules, steps=200))
    sized = script.our_settings
    assert tuple(outside.METHODS) == script.OUTSIDE
    monkeypatch.setattr(script, "our_settings", lambda r, given, *a: sized(r, given | TINY, *a))
    monkeypatch.setattr(script, "RECIPES", ["mmd"])
    for name, value in ("SEEDS", range(2)), ("FACTORS", script.FACTORS[:2]):
        monkeypatch.setattr(script, name, value)
    with pytest.raises(ValueError, match="no baseline to run again"):
        script.main(["--tasks=small", "--again"])
    assert script.main(["--tasks=small", "--methods=mmd"]) == 0
    assert list(suite.stored(task)["methods"]) == ["mmd"]
    assert script.main(["--tasks=small"]) == script.main(["--tasks=small", "--again"]) == 0
    data = suite.file_of(task).read_bytes()
    tuned = json.loads(data)["methods"]["mmd"]
    assert tuned["settings"] == min(tuned["trials"], key=lambda t: t["score"])["settings"]
    result = benchmark(task="small")
    names = [f"{name} (baseline)" for name in ("mmd", "nfsp", "mccfr")]
    assert [entry.name for entry in result.entries][:3] == names
    assert result.entries[3].role == "outside the budget" and len(result.differences) == 3
    assert all(100 < entry.steps <= 200 for entry in result.entries[:3])
    assert b"mccfr (baseline)" in result.curves()
    page = runpy.run_path(ROOT / "tools" / "update_docs.py")
    assert "| nfsp (baseline) | 2 |" in (text := page["baselines"]())
    assert "--task small --config mmd --learning-rate 0.00" in text

    capsys.readouterr()
    assert script.main(["--tasks=small", "--out=elsewhere"]) == 0
    assert " vs " not in capsys.readouterr().err and suite.file_of(task).read_bytes() == data
    script.save(task, references={"champion-v2": {"key": "of other weights"}})
    assert script.main(["--tasks=small"]) == 0 and suite.file_of(task).read_bytes() == data
    monkeypatch.setattr(script, "FACTORS", script.FACTORS[:1])
    assert [script.is_shipped(task, name) for name in ("mmd", "nfsp")] == [False, True]
