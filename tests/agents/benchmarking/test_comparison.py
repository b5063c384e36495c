"""Groups of runs, compared."""

import csv
import json
import shutil

import numpy as np
import pytest

from maumau_agents import TrainSettings, compare, evaluate, train_seeds
from maumau_agents._util.stats import group_mean, t_quantile
from maumau_agents.benchmarking.groups import mean_curve
from maumau_agents.cli import main
from maumau_env import DRAW, MAU, MAU_MAU, Rules
from sample_bots import Fixed
from tiny_runs import ROLLOUT, ROOT, TINY, tiny, write_network

pytestmark = pytest.mark.slow

RULES = Rules(3, target_score=1)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groups")
    how = TINY | {"rules": RULES, "steps": 2 * ROLLOUT, "reports": 2, "report_matches": 6}
    train_seeds(TrainSettings(folder / "a", "self", **how), 3)
    train_seeds(TrainSettings(folder / "b", network=write_network(folder / "net.py"), **how), 2)
    return folder


def test_students_t_is_that_of_the_printed_tables():
    points = [t_quantile(0.975, freedom) for freedom in (1, 2, 4, 100)]
    assert points == pytest.approx([12.706, 4.303, 2.776, 1.984], abs=1e-3)


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize(("spread", "luck"), [(0.06, 0.3), (0.02, 0.3), (0.04, 0), (0, 0.1)])
def test_the_interval_of_a_group_holds_the_truth(seeds, spread, luck):
    rng, deals, trials, held = np.random.default_rng(0), 150, 4000, 0
    for _ in range(trials):
        rates = 0.5 + rng.uniform(-luck, luck, deals) + rng.normal(0, spread, (seeds, 1))
        low, high = group_mean(rng.binomial(2, rates.clip(0, 1)) / 2).ci95
        held += low <= 0.5 <= high
    assert 0.94 <= held / trials <= 0.98


@pytest.mark.parametrize(
    ("seeds", "spreads", "taste"),
    [
        ((5, 5), (0.04, 0.04), 0),  # The seeds are all.
        ((5, 5), (0.06, 0.01), 0.1),
        ((5, 5), (0, 0), 0),  # The matches are all.
        ((5, 5), (0.003, 0.003), 0.3),  # Some deals suit one method, which no seed shows.
        ((2, 2), (0.04, 0.04), 0.1),
        ((2, 2), (0.06, 0.01), 0.1),
        ((2, 5), (0.06, 0.01), 0.1),  # Welch's rule alone holds it in 90%.
    ],
)
def test_the_interval_of_a_difference_holds_the_truth(seeds, spreads, taste):
    rng, deals, trials, held = np.random.default_rng(0), 150, 1000, 0
    for _ in range(trials):
        luck = rng.uniform(-0.1, 0.1, deals)
        suits = taste / 2 * rng.choice([-1, 1], deals)
        first, second = (
            rng.binomial(2, rate + luck + liking + rng.normal(0, spread, (runs, 1))) / 2
            for rate, liking, spread, runs in zip(
                (0.53, 0.48), (suits, -suits), spreads, seeds, strict=True
            )
        )
        low, high = group_mean(first, second).ci95
        held += low <= 0.05 <= high
    assert 0.93 <= held / trials <= 0.98


def test_groups_that_win_every_match_still_have_an_interval():
    assert group_mean(np.ones((5, 100))).ci95 == (0.97, 1)


def test_the_figures_are_those_of_the_single_runs_under_their_own_rules(runs):
    how = {"matches": 90, "seed": 3, "in_process": True}  # Each process would load torch.
    result = compare([runs / "a", f"mine={runs / 'b'}"], ["greedy", "random"], **how)
    singles = evaluate(sorted(runs.glob("b/*/agent.py")), ["random"], RULES, **how)
    first, second = result.groups[2:]
    assert (second.name, second.opponent, second.runs, first.runs) == ("mine", "random", 2, 3)
    assert second.win_rates == pytest.approx([result.win_rate for result in singles])
    lead = result.differences[1]
    assert lead.difference == pytest.approx(first.win_rate - second.win_rate)
    assert lead.ci95[0] < lead.difference < lead.ci95[1]
    assert "mine has 2 runs: too few seeds" in " ".join(result.cautions)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"seed": 0}, "several of its runs have the seed 0"),
        ({"width": 99}, "its runs differ in width"),
        ({"steps": 10**6}, "its runs differ in steps"),
        ({"report_matches": 99}, None),
    ],
)
def test_only_the_seeds_of_one_method_get_an_interval(runs, tmp_path, edit, cause):
    group = shutil.copytree(runs / "a", tmp_path / "a")
    (group / "seed-1" / "maumau-run.json").unlink()  # As an older release left it.
    file = group / "seed-1" / "settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | edit))
    result = compare({"a": sorted(group.glob("*/agent.safetensors")), "b": runs / "a"}, matches=6)
    assert (result.groups[0].ci95 is None) == (result.differences[0].ci95 is None) == bool(cause)
    assert result.groups[1].ci95 and (not cause or cause in result.cautions[0])


def test_one_agent_twice_gets_no_interval_and_papers_are_told():
    result = compare({"twice": ["expert-v1", "expert-v1"]}, rules="tiny", matches=6)
    assert "one agent twice" in result.to_csv()
    assert any("one agent twice" in s and s[0] != "%" for s in result.to_latex().splitlines())
    assert result.groups[0].ci95 is None


def test_an_agent_is_known_by_what_plays_and_not_by_its_file_or_spelling(tmp_path):
    file = tmp_path / "bots.py"
    file.write_text(
        "a = lambda view: view.legal_actions[0]\nb = lambda view: view.legal_actions[-1]"
    )
    groups = {"two": [f"{file}:a", f"{file}:b"], "one": ["search@1", "search-v2@1"]}
    two, one = compare(
        groups, rules=Rules.preset("timed", target_score=1), matches=4, in_process=True
    ).groups
    assert two.ci95 is not None and one.ci95 is None


def test_a_large_lead_is_clear():
    bad = [Fixed(likes={MAU: 0, MAU_MAU: 0, DRAW: liking}) for liking in (2, 3, 4)]
    groups = {"good": ["greedy", "expert-v1", "expert-v2"], "bad": bad}
    result = compare(groups, matches=200)
    assert result.differences[0].clear


def test_the_command_writes_every_file_and_names_stay_text(runs, tmp_path, capsys):
    name = r"@SUM(A1) 50%_$x^2$ & <b>#1"
    files = {flag: tmp_path / flag for flag in ("json", "csv", "latex", "report")}
    flags = [f"--{flag}={file}" for flag, file in files.items()]
    groups = [f"{name}={runs / 'a'}", str(runs / "b"), str(runs / "a" / "seed-0")]
    assert main(["compare", *groups, "--matches=30", *flags, f"--curves={tmp_path}/c.PDF"]) == 0
    assert "has no interval: one run" in capsys.readouterr().out
    stored = json.loads(files["json"].read_text())
    for version in 1, 2:
        old = json.loads((ROOT / "tests" / "data" / f"comparison-v{version}.json").read_text())
        assert old.keys() <= stored.keys()
        assert all(old[key][0].keys() <= stored[key][0].keys() for key in ("groups", "differences"))
    assert [(g["runs"], g["ci95"] is None) for g in stored["groups"]] == [(3, 0), (2, 0), (1, 1)]
    rows = list(csv.DictReader(files["csv"].read_text().splitlines()))
    assert (rows[0]["name"], rows[2]["ci95_low"]) == (f"'{name}", "")
    assert float(rows[1]["lead_ci95_high"]) == -stored["differences"][0]["ci95"][0]
    escaped = r"@SUM(A1) 50\%\_\$x\textasciicircum{}2\$ \& \textless{}b\textgreater{}\#1 & greedy"
    assert escaped in files["latex"].read_text()
    page = files["report"].read_text()
    assert ("<b>" in page, page.count("<svg"), "Learning curves" in page) == (False, 3, True)
    assert (tmp_path / "c.PDF").read_bytes().startswith(b"%PDF")


def test_a_band_is_the_interval_of_the_mean_where_all_runs_have_reported():
    def run(*points):
        return [{"steps": steps, "rate": rate} for steps, rate in points]

    runs = run((0, 0.1), (20, 0.3)), run((10, 0.4), (20, None), (30, 0.4))
    curve = mean_curve("a", runs, lambda report: report["rate"])
    assert curve.steps.tolist() == [10, 20]
    assert curve.values == pytest.approx([0.3, 0.35])
    assert curve.margins == pytest.approx([1.2706, 0.6353], abs=1e-3)


def test_it_warns_of_an_unfair_comparison(runs, tmp_path):
    group = shutil.copytree(runs / "a", tmp_path / "a")
    for name in ("agent.safetensors", "checkpoint.safetensors"):
        (group / "seed-2" / name).unlink()
    (group / "seed-1" / "maumau-run.json").unlink()  # As an older release left it.
    file = group / "seed-1" / "settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"steps": 10**6}))
    tiny(tmp_path / "short", opponent="self", rules=RULES)
    result = compare([group, tmp_path / "short"], matches=6)
    said = " ".join(result.cautions)
    assert all(words in said for words in ("is left out", "not used up", "unequal numbers"))
    assert result.groups[0].runs == 2


def test_a_mistake_is_one_line(runs, tmp_path, capsys):
    tiny(tmp_path / "two", opponent="self")
    (tmp_path / "empty").mkdir()
    for words, cause in [
        ([tmp_path / "two"], "different rules (num_players, target_score)"),
        ([tmp_path / "empty"], "holds no trained agent"),
        ([tmp_path / "missing"], "no file or folder"),
        ([runs / "a"], "Two groups"),
        (["--curves=curves.gif"], ".svg"),
        ([f"--latex={tmp_path}"], "is a folder"),
        (["--matches=0"], "matches must be"),
    ]:
        assert main(["compare", str(runs / "a"), *map(str, words)]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
    assert (
        main(
            [
                "compare",
                f"{runs}/a",
                f"{tmp_path}/two",
                "--preset=prsi",
                "--players=2",
                "--matches=4",
            ]
        )
        == 0
    )
