import http.client
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from hidden_cards import CARD, leaks
from maumau_agents.scenes import Storyboard
from maumau_agents.table import server, session
from maumau_agents.table.server import api, lobby
from maumau_env import PRESETS, RULE_FIELDS, Record, Rules, action_name, load_records, parse_action
from tables import MOODY_BOT, RELEASED_MATCH, SEED, staged, won

pytestmark = pytest.mark.slow

three_cards = partial(staged, "7C 9C JC", "8C 10C QC", "KC")


class Page:
    """Asks as the table's pages do, and keeps every answer. It opens the match played last."""

    def __init__(self, served):
        self.port, self.responses = getattr(served, "port", served), []
        self.offer = self.ask("/api/offer")
        self.chosen = {key: self.offer[key] for key in ("opponents", "rules")}
        if (rows := self.rows()) and "scores" in rows[0]:
            self.open(rows[0]["id"])

    def send(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        text = body if isinstance(body, str | None) else json.dumps(body)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, text, headers)
        with connection.getresponse() as response:
            self.headers, text = response.headers, response.read().decode()
        connection.close()
        return response.status, text

    def ask(self, path, body=None):
        status, text = self.send(path, body or {})
        assert status == 200, text
        self.responses.append(text)
        return json.loads(text)

    def rows(self, start=0):
        return self.ask("/api/matches", {"start": start})["matches"]

    def open(self, match_id):
        self.match = self.ask(f"/api/matches/{match_id}/status")
        return self

    def about(self, what, **more):
        return f"/api/matches/{self.match['id']}/{what}", {"move": self.match["move"], **more}

    def deal(self):
        self.match = self.ask("/api/deal", self.chosen)
        return self.wait()

    def wait(self):
        while not (self.match["turn"] or self.match["over"] or self.match["failure"]):
            self.match = self.ask(*self.about("others"))
        return self

    def move(self, action):
        self.match = self.ask(*self.about("move", action=action))
        return self.wait()

    def play(self, moves=10_000, pick=lambda legal: legal[0]):
        for _ in range(moves):
            if self.wait().match["over"]:
                break
            self.move(pick(self.match["turn"]["legal"]))
        return self


# Hidden cards


@pytest.mark.parametrize(
    ("table", "target"), [("--players 4", 60), ("--preset prsi", 8), ("--preset german", 60)]
)
def test_no_response_holds_a_hidden_card_or_the_seed(serve, table, target):
    page = Page(serve(f"random {table} --rule target_score={target} --seed {SEED} --save m")).deal()
    page.ask(*page.about("hint"))
    rng = random.Random(0)
    while not page.match["over"]:
        for address in ("/", "/matches/m/", "/matches/m/review"):
            assert not CARD.search(page.send(address)[1])
        assert page.send(*page.about("review"))[0] == 400
        page.send("/matches/m/retry", "move=0")
        page.play(10, lambda legal: rng.choice(legal[:2]) if rng.random() < 0.2 else legal[0])
        page.open("m").ask("/api/tally")
        assert len(page.rows()) == 1
    record = Record.load("m")
    assert record.winner is not None
    assert leaks(record, page.responses) == set()


def test_a_planted_leak_is_found(serve, monkeypatch):
    monkeypatch.setattr(session, "Storyboard", partial(Storyboard, open_hands=True))
    page = Page(serve(f"greedy --resume {three_cards()} --save m"))
    assert leaks(Record.load("m"), page.responses) == {"8C", "10C", "QC"}


def test_matches_that_differ_in_hidden_cards_get_the_same_responses(serve, moody_bot):
    """The opponent draws, with three cards that fit or with none, and a card that fits or not."""
    moody_bot("")
    starts = (
        staged("7C 9C JC", "8C 10C QC", "KC AC", "one"),
        staged("7C 9C JC", "AS KS QS", "KC 10S", "two", seed=SEED + 1),
    )
    pages = [Page(serve(f"bot.py:play --in-process --resume {s} --save {s}-dir/m")) for s in starts]
    for page in pages:
        page.ask(*page.about("hint"))
        page.move("9C").ask(*page.about("hint"))
        page.rows()
    told = [re.sub(r'"time": [\d.]+', "", "".join(page.responses)) for page in pages]
    assert told[0] == told[1]
    assert [scene["action"] for scene in pages[0].match["scenes"]] == ["DRAW", "PASS"]


def test_the_others_take_a_whole_beat_however_quickly_they_choose(serve, monkeypatch):
    waits, sleep = [], server.anyio.sleep
    monkeypatch.setattr(server, "BEAT", 1000)
    monkeypatch.setattr(server.anyio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    Page(serve(f"greedy --resume {three_cards()}")).move("9C")
    assert 900 < waits[0] < 1000


def test_a_damaged_file_is_listed_without_the_cards_that_its_error_names(serve):
    path = three_cards(path="runs/matches/old.maumau", moves="9C", players=["you", "greedy"])
    path.write_text(path.read_text() + "AS\n")
    with pytest.raises(ValueError, match="8C"):
        Record.load(path)
    page = Page(serve())
    assert "old.maumau cannot be read" in page.rows()[0]["problem"]
    status, words = page.send("/api/matches/old/status", {})
    assert status == 400
    assert not CARD.search("".join([words, *page.responses]))


# Bots


def test_a_broken_bots_words_stay_in_the_terminal_and_it_can_be_asked_again(
    serve, moody_bot, capsys
):
    moody_bot("fail")
    page = Page(serve(f"bot.py:play --in-process --resume {three_cards()} --save m")).move("9C")
    assert page.match["failure"].startswith("bot.py:play failed")
    assert "I hold" not in "".join(page.responses)
    assert "I hold (1, 3, 5)" in capsys.readouterr().err
    assert Record.load("m").moves == (parse_action("9C"),)
    moody_bot("")
    assert page.ask(*page.about("others"))["failure"]
    assert page.ask(*page.about("others", again=True))["turn"]


def test_a_bot_that_hangs_holds_only_its_own_match(serve, moody_bot, monkeypatch):
    monkeypatch.setattr(api, "PATIENCE", 0.01)
    moody_bot("hang")
    served = serve(f"bot.py:play --resume {three_cards()} --save m --in-process")
    waiting = ThreadPoolExecutor(1).submit(Page(served).move, "9C")
    while not Path("hanging").exists():
        assert not waiting.done()
        time.sleep(0.01)
    other = Page(served)
    assert other.match["move"] == 1
    assert other.ask(*other.about("others"))["stale"]
    other.chosen["opponents"] = ["greedy"]
    assert other.deal().play(2).match["id"] == "m-2"
    assert not waiting.done()
    moody_bot("")
    assert waiting.result().match["turn"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_the_command_prints_its_address_and_stops_though_a_bot_never_answers(tmp_path):
    (tmp_path / "bot.py").write_text(MOODY_BOT)
    (tmp_path / "mood").write_text("hang")
    three_cards(path=tmp_path / "start")
    words = "-m maumau_agents play bot.py --resume start --save m --browser --no-open --port 0"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *words.split()], cwd=tmp_path, **pipes) as job:
        try:
            address = re.search(r"http://127\.0\.0\.1:(\d+)/matches/m/", job.stdout.readline())
            page = Page(int(address[1]))
            page.match = page.ask(*page.about("move", action="9C"))
            waiting = ThreadPoolExecutor(1).submit(page.send, *page.about("others"))
            while not (tmp_path / "hanging").exists():
                assert not waiting.done()
                time.sleep(0.01)
            job.send_signal(signal.SIGTERM)
            assert (job.wait(50), waiting.result()[0]) == (0, 503)
        finally:
            job.kill()
        assert "Traceback" not in job.stderr.read()
    assert Record.load(tmp_path / "m").moves == (parse_action("9C"),)


# Other sites, and bad requests


def test_it_listens_on_loopback_alone(serve):
    assert serve().listener.getsockname()[0] == "127.0.0.1"


def test_other_hosts_and_origins_are_refused(serve):
    won("m")
    page = Page(serve("--save m"))
    ours = f"127.0.0.1:{page.port}"
    hosts = ["other.example", f"other.example:{page.port}", "localhost.other.example", ""]
    origins = ["http://other.example", "null", "http://127.0.0.1:1", f"https://{ours}"]
    foreign = [{"Host": host} for host in hosts] + [{"Origin": origin} for origin in origins]
    foreign += [{"Host": "other.example", "Origin": "http://other.example"}]
    foreign += [{"Sec_Fetch_Site": "cross-site"}, {"Sec_Fetch_Site": "same-site"}]
    requests = [(path, None) for path in ("/", "/matches/m/", "/matches/m/review", "/felt/felt.js")]
    requests += [("/api/deal", page.chosen), ("/api/matches", {"start": 0}), page.about("status")]
    for headers in foreign:
        for path, body in [*requests, ("/matches/m/retry", "move=0")]:
            assert page.send(path, body, **headers)[0] == 403, (path, headers)
    assert os.listdir() == ["m"]  # noqa: PTH208
    assert page.send("/api/deal", page.chosen, Origin=f"http://{ours}")[0] == 200
    assert page.send("/", Host="localhost:9000")[0] == 200
    policy = "; ".join(page.headers.get_all("Content-Security-Policy"))
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy


def test_no_request_names_code_or_a_file(serve):
    Path("bot.py").write_text("open('ran', 'w')\ndef play(view): ...")
    won("elsewhere.maumau")
    page = Page(serve())
    for opponents in (["bot.py:play"], ["cmd:true"], "greedy", [0], [], ["greedy"] * 4):
        assert page.send("/api/deal", {"opponents": opponents, "rules": {}})[0] == 400
    for path in ("/bot.py", "/table/../bot.py", "/felt/%2e%2e/review/review.html", "/report/"):
        assert page.send(path)[0] == 404
    for match_id in ("..%2F..%2Felsewhere", "..%5C..%5Celsewhere", "elsewhere", "%00"):
        assert page.send(f"/api/matches/{match_id}/status", {})[0] in (400, 404)
    assert sorted(path.name for path in Path().iterdir()) == ["bot.py", "elsewhere.maumau"]


def test_a_record_does_not_choose_code(serve):
    Path("bot.py").write_text("open('ran', 'w')\ndef play(view): return max(view.legal_actions)")
    three_cards(path="runs/matches/a.maumau", players=["you", "bot.py:play"])
    page = Page(serve()).move("9C")
    assert "To play against bot.py:play, name it" in page.match["failure"]
    assert page.rows()[0]["problem"] == page.match["failure"]
    assert not Path("ran").exists()
    assert Page(serve("bot.py:play --in-process")).wait().match["turn"]


def test_a_bad_request_is_refused_and_changes_nothing(serve):
    page = Page(serve(f"greedy --resume {three_cards()} --save m"))
    move, one = page.about("move")[0], ["greedy"]
    for path, body, status, words in [
        (*page.about("move", action="AS"), 400, "AS is not in"),
        (*page.about("move", action="nonsense"), 400, "nonsense"),
        (*page.about("move", action="\ud800"), 400, "ud800"),
        (*page.about("move", action=[0]), 400, "no such request"),
        (*page.about("review"), 400, "waits for the end"),
        (move, "[" * 5000, 400, "JSON object"),
        (move, " " * 9000, 413, "at most"),
        ("/api/deal", {"opponents": ["\ud800"], "rules": {}}, 400, "ud800"),
        ("/api/deal", {"opponents": one, "rules": {"hand_size": [3]}}, 400, "hand_size"),
        ("/api/deal", {"opponents": one, "rules": {"wild_rank": "8"}}, 400, "both give the 8"),
        ("/api/matches", {"start": "x"}, 400, "no such request"),
        ("/api/matches/none/status", {}, 400, "no such match"),
    ]:
        answer = page.send(path, body)
        assert (answer[0], words in answer[1]) == (status, True), answer
    assert Record.load("m").moves == ()


def test_the_page_cannot_move_for_an_opponent(serve):
    page = Page(serve(f"greedy --resume {three_cards()} --save m"))
    page.match = page.ask(*page.about("move", action="9C"))
    refusals = {page.send(*page.about("move", action=card)) for card in ("8C", "AS")}
    assert refusals == {(400, "It is not your move.")}
    assert page.send(*page.about("hint"))[0] == 400


def test_a_port_in_use(serve):
    taken = serve().port
    with pytest.raises(ValueError, match=f"Port {taken} is in use"):
        serve(f"--port {taken}")
    with server.listen(taken, or_any=True) as listener:
        assert listener.getsockname()[1] != taken


# Saving


@pytest.mark.parametrize("words", ["", "greedy --seed 4 --save m.maumau", "--resume start"])
def test_a_restarted_server_goes_on_where_it_was(serve, words):
    untouched = three_cards().read_bytes()
    first = serve(words)
    page = Page(first)
    match_id = (page if page.rows() else page.deal()).play(2).match["id"]
    before = page.open(match_id).match
    page.deal()
    first.stop()
    again = Page(serve(words)).open(match_id)
    assert again.match == before
    assert len(again.rows()) == len(load_records(".")) == 2
    assert again.play(1).match["move"] > before["move"]
    assert Path("start").read_bytes() == untouched


def test_a_match_of_the_release_goes_on_under_its_own_ruling(serve):
    path = Path("runs/matches/table-2026-01-01-120000.maumau")
    path.parent.mkdir(parents=True)
    old = Record.load(shutil.copy(RELEASED_MATCH, path))
    page = Page(serve())
    assert page.rows()[0]["opponents"] == ["Champion", "Champion"]  # For three, they are one.
    assert page.match["rules"] == Rules.preset("timed", num_players=3).describe().splitlines()
    page.play(3)
    new = Record.load(path)
    assert (new.rules, new.players) == (old.rules, ("you", "champion", "champion-v1"))
    assert new.moves[: len(old.moves)] == old.moves != new.moves


def test_two_servers_share_a_match_and_never_write_over_each_other(serve):
    one = Page(serve(f"greedy --resume {three_cards()} --save m.maumau"))
    other = Page(serve("--save m.maumau"))
    one.move("9C")
    assert other.move("JC").match["stale"]
    assert other.match["move"] == one.match["move"]
    assert [action_name(record.moves[0]) for record in load_records(".")] == ["9C"]


def test_a_match_moves_aside_if_its_file_is_replaced_while_a_bot_thinks(serve):
    bot = "def play(view):\n    if view.phase == 'turn':\n        open('m', 'w').write('notes')\n"
    Path("bot.py").write_text(bot + "    return max(view.legal_actions)")
    page = Page(serve(f"bot.py --in-process --resume {three_cards()} --save m")).move("9C")
    assert (page.match["id"], Path("m").read_text()) == ("m-2", "notes")
    assert page.send("/api/matches/m/status", {})[0] == 400, "The address stays with the file."
    assert len(Record.load("m-2").moves) == page.open("m-2").match["move"] == 3


def test_save_replaces_no_file(serve):
    Path("notes").write_text("notes")
    with pytest.raises(ValueError, match="not written over"):
        serve("--save notes")
    for _ in range(2):
        Page(serve("greedy --save m --seed 5")).deal().deal()
    assert [Record.load(name).seed for name in ("m", "m-2", "m-3", "m-4")] == [5, 6, 5, 6]


def test_play_goes_on_while_it_cannot_be_saved(serve):
    served = serve("greedy --save folder/m")
    Path("folder").touch()
    page = Page(served).deal()
    assert "folder" in page.match["unsaved"]
    Path("folder").unlink()
    assert page.play(1).match["unsaved"] == ""
    assert len(Record.load("folder/m").moves) == page.match["move"]


# The lobby and the review


def test_the_lobby_offers_every_rule_and_preset(serve):
    assert {*lobby.HOUSE_RULES, "num_players"} == set(RULE_FIELDS)
    page = Page(serve())
    described = [
        page.ask("/api/choose", {"opponents": ["greedy"], "rules": preset["rules"]})["sentences"]
        for preset in page.offer["presets"]
    ]
    assert described == [rules.describe().splitlines() for rules in PRESETS.values()]


@pytest.mark.parametrize("preset", ["standard", "timed"])
def test_every_level_is_another_player_and_can_play(serve, preset):
    page = Page(serve(f"--preset {preset} --save m"))
    assert page.chosen["opponents"] == ["champion"]
    players = {}
    for level in page.offer["levels"]:
        page.chosen["opponents"] = [level["agent"]]
        assert page.deal().play(1).match["scenes"][0]["players"][1]["name"] == level["title"]
        players[level["title"]] = Record.load(page.match["id"]).players[1]
    assert len(set(players.values())) == len(page.offer["levels"])
    assert (players["Champion"] == "champion-v2") == (preset == "timed")


@pytest.mark.parametrize(("players", "levels"), [(2, 6), (3, 5)])
def test_two_champions_with_one_network_are_one_level(serve, players, levels):
    page = Page(serve(f"champion-v1 --players {players} --rule target_score=1"))
    assert len(page.offer["levels"]) == levels
    assert page.deal().play().match["harder"] == ("Champion", "Grandmaster")[players - 2]


def test_a_level_is_never_read_from_the_disk(serve):
    Path("champion").mkdir()
    Path("champion/agent.safetensors").touch()
    assert Page(serve()).deal().play(1).match["failure"] == ""


def test_the_list_reads_only_the_matches_that_it_shows(serve, monkeypatch):
    for number in range(45):
        os.utime(won(f"runs/matches/{number}.maumau"), (number, number))
    served, read, load = serve(), [], Record.load
    monkeypatch.setattr(Record, "load", lambda path: read.append(path) or load(path))
    page = Page(served)
    assert len(read) == 20
    listed = [row["id"] for start in (0, 20, 40) for row in page.rows(start)]
    assert listed == [str(number) for number in reversed(range(45))]


def test_a_rematch_keeps_the_table_and_may_go_a_level_up(serve):
    page = Page(serve("greedy --preset prsi --players 3 --seed 1 --save m")).deal().play()
    assert page.match["harder"] == "Expert"
    page.ask(*page.about("rematch"))
    page.ask(*page.about("rematch", harder=True))
    records = [Record.load(name) for name in ("m", "m-2", "m-3")]
    assert [record.seed for record in records] == [1, 2, 3]
    assert [record.players[2] for record in records] == ["greedy", "greedy", "expert-v2"]
    assert {record.rules for record in records} == {Rules.preset("prsi", num_players=3)}


def test_a_review_shows_its_progress_and_follows_its_file(serve):
    won("m")
    page = Page(serve("--save m"))
    page.ask(*page.about("review"))
    assert page.open("m").match["reviewed"] == 1
    assert "you against Casual" in page.send("/matches/m/review")[1]
    won("m", "random")
    assert "Looking at each of your moves" in page.send("/matches/m/review")[1]


def test_a_retry_is_a_match_of_its_own_that_does_not_count(serve):
    played = Record.load(won("m"))
    page = Page(serve("--save m"))
    for match_id, move, address in [
        ("m", 99, "/matches/m/"),
        ("m", 1, "/matches/m-retry/"),
        ("m-retry", 0, "/matches/m-retry-2/"),
    ]:
        assert page.send(f"/matches/{match_id}/retry", f"move={move}")[0] == 303
        assert page.headers["Location"] == address
        page.open(address.split("/")[2]).play()
    assert Record.load("m") == played == Record.load("m-retry-2")
    again = Page(serve("--save m"))
    assert [row["retry"] for row in again.rows()] == [True, True, False]
    assert again.ask("/api/tally") == {"won": [True]}
