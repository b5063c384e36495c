"""An output destroys nothing."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from maumau_agents.cli import main
from sample_bots import write_bot

DATA = Path(__file__).parents[2] / "data"
TINY = "--preset tiny --matches 4"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ann.py", "bob.py", "cat.py":
        write_bot(Path(name), "")
    shutil.copytree(DATA / "run-v2", "r")
    shutil.copy(DATA / "record-v1.maumau", "m.maumau")
    Path("index.html").write_text("<!DOCTYPE html>\n<title>Mine</title>")
    Path("paper.tex").write_text("% A paper\n\\documentclass{article}")
    Path("grades.csv").write_text('name,grade\n"Smith, Ann",1\n')
    Path("link.gif").symlink_to("m.maumau")
    Path("link.csv").symlink_to("ann.py")


def contents():
    return {file: file.read_bytes() for file in Path().rglob("[!.]*") if file.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        f"tournament --csv ann.py bob.py cat.py {TINY}",
        f"evaluate ann.py --json ann.py {TINY}",
        f"evaluate random --csv link.csv {TINY}",
        f"evaluate random --csv grades.csv {TINY}",
        f"evaluate random --report index.html {TINY}",
        "evaluate r --json r/settings.json --matches 4",
        "evaluate r --csv r/curve.csv --matches 4",
        f"compare random --latex paper.tex {TINY}",
        "review m.maumau --report m.maumau --samples 16",
        "exploit random --exact --preset tiny --json r/settings.json",
        "replay m.maumau --gif link.gif",
        "play --save ann.py --overwrite",
        "exploit r --out r --overwrite",
        "export r --onnx r/agent.safetensors",
    ],
)
def test_no_command_writes_over_an_input_or_another_kind_of_file(command, capsys):
    before = contents()
    status = main(command.split())
    assert contents() == before
    assert status == 2 and re.search("not written over|--out", capsys.readouterr().err)


def test_our_own_outputs_are_replaced_and_keep_their_mode():
    Path("empty.csv").touch()
    shutil.copy(DATA / "comparison-v1.json", "old.json")
    command = f"compare 名前=random {TINY} --json old.json --csv empty.csv --latex t.tex --report p"
    assert main(command.split()) == 0
    Path("old.json").chmod(0o600)
    assert main([*command.split(), "--seed", "7"]) == 0
    assert json.loads(Path("old.json").read_text())["seed"] == 7
    assert os.name != "posix" or Path("old.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "header",
    [
        "name,opponent,runs,matches,win_rate,ci95_low,ci95_high,lead,lead_ci95_low,lead_ci95_high",
        "move,round,action,guide_action,loss,loss_error,grade,kind",
    ],
)
def test_a_csv_of_the_first_release_is_replaced_too(header):
    Path("old.csv").write_text(f"{header}\n")
    assert main(f"evaluate random {TINY} --csv old.csv".split()) == 0
    assert "cautions" in Path("old.csv").read_text()


def test_partial_results_go_beside_complete_ones_and_say_what_they_are(capsys):
    command = f"evaluate random ann.py {TINY} --json r.json --csv r.csv --in-process".split()
    assert main(command) == 0
    complete = Path("r.json").read_bytes(), Path("r.csv").read_bytes()
    write_bot(Path("ann.py"), "1 // 0")
    assert main(command) == 2
    assert (Path("r.json").read_bytes(), Path("r.csv").read_bytes()) == complete
    assert "r.partial.csv" in capsys.readouterr().err
    (row,) = csv.DictReader(Path("r.partial.csv").read_text().splitlines())
    assert "Stopped early" in row["cautions"]
    assert not json.loads(Path("r.partial.json").read_text())["complete"]


def test_a_file_that_appears_during_the_work_is_kept_too():
    bot = write_bot(Path("ann.py"), "pathlib.Path('r.json').write_text('{}')")
    assert main(f"evaluate {bot} {TINY} --json r.json --in-process".split()) == 0
    assert Path("r.json").read_text() == "{}"
    assert json.loads(Path("r-2.json").read_text())["complete"]
