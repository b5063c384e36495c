import http.client
import json
import random
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from hidden_cards import leaks
from maumau_agents.scenes import Storyboard
from maumau_agents.table import session as sitting
from maumau_agents.table.server import lobby, server
from maumau_env import PRESETS, RULE_FIELDS, Record, Rules, action_name, load_records, parse_action

SEED = 9876543210123


class Page:
    """Asks as the table's page does, and keeps every answer."""

    def __init__(self, port):
        self.port, self.responses = port, []
        state = self.ask("/state")
        self.lobby, self.match, self.invited = state["lobby"], state["match"], state["invites"]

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
        status, text = self.send(path, body)
        assert status == 200, text
        self.responses.append(text)
        return json.loads(text)

    def here(self, **more):
        return {"match": self.match["id"], "move": self.match["move"], **more}

    def deal(self):
        self.match = self.ask("/deal", self.lobby["chosen"])
        return self.wait()

    def wait(self):
        if not self.match["turn"]:
            self.match = self.ask("/others", self.here())
        return self

    def move(self, action):
        self.match = self.ask("/move", self.here(action=action))
        return self.wait()

    def play(self, moves=10_000, pick=lambda legal: legal[0]):
        for _ in range(moves):
            if self.match["over"]:
                break
            self.move(pick(self.match["turn"]["legal"]))
        return self

    def review(self):
        while not self.ask("/review", self.here())["ready"]:
            time.sleep(0.05)
        return self.send("/review")[1]


def staged(path, swaps=(), seed=SEED):
    """The person begins with 7C, 9C and JC on KC, against 8C, 10C and QC."""
    deck = list(range(32))
    for one, other in swaps:
        deck[one], deck[other] = deck[other], deck[one]
    return Record(Rules(hand_size=3), seed, dealer=1, deck=deck).save(path)


@pytest.mark.parametrize("table", ["--players 4", "--preset prsi", "--preset german"])
def test_no_response_holds_a_hidden_card_or_the_seed(serve, table):
    page = Page(serve(f"random {table} --rule target_score=60 --seed {SEED} --save m").port).deal()
    page.ask("/hint", page.here())
    rng = random.Random(0)
    while not page.match["over"]:
        page.play(10, lambda legal: rng.choice(legal[:2]) if rng.random() < 0.2 else legal[0])
        page.ask("/state")
    record = Record.load("m")
    assert record.winner is not None
    assert leaks(record, page.responses) == set()


def test_a_planted_leak_is_found(serve, monkeypatch):
    monkeypatch.setattr(sitting, "Storyboard", partial(Storyboard, open_hands=True))
    page = Page(serve(f"greedy --resume {staged('start')} --save m").port)
    assert leaks(Record.load("m"), page.responses) == {"8C", "10C", "QC"}


def test_matches_that_differ_in_hidden_cards_get_the_same_responses(serve):
    """The opponent draws, with three cards that fit or with none."""
    Path("bot.py").write_text("def play(view):\n    return max(view.legal_actions)")
    starts = staged("one"), staged("two", [(1, 31), (3, 30), (5, 29), (7, 27)], SEED + 1)
    pages = [Page(serve(f"bot.py:play --resume {s} --save {s}-dir/m").port) for s in starts]
    for page in pages:
        page.ask("/hint", page.here())
        page.move("9C").ask("/hint", page.here())
        page.ask("/state")
    assert pages[0].responses == pages[1].responses
    assert [scene["action"] for scene in pages[0].match["scenes"]] == ["DRAW", "PASS"]


def test_the_others_take_a_whole_beat_however_quickly_they_choose(serve, monkeypatch):
    monkeypatch.setattr(server, "BEAT", 0.25)
    page = Page(serve(f"greedy --resume {staged('start')}").port)
    began = time.monotonic()
    page.move("9C")
    assert time.monotonic() - began >= 0.24


def test_a_broken_bots_words_stay_in_the_terminal(serve, capsys):
    Path("bot.py").write_text("def play(view):\n    raise SystemExit(f'I hold {view.hand}')")
    page = Page(serve(f"bot.py:play --resume {staged('start')} --save m").port).move("9C")
    assert page.match["broken"].startswith("bot.py:play cannot go on")
    assert "I hold" not in "".join(page.responses)
    assert "I hold (1, 3, 5)" in capsys.readouterr().err
    assert Record.load("m").moves == (parse_action("9C"),)


# Other sites


def test_it_listens_on_loopback_alone(serve):
    assert serve().listener.getsockname()[0] == "127.0.0.1"


def test_other_hosts_and_origins_are_refused(serve):
    page = Page(serve().port)
    ours = f"127.0.0.1:{page.port}"
    hosts = ["other.example", f"other.example:{page.port}", "localhost.other.example", ""]
    origins = ["http://other.example", "null", "http://127.0.0.1:1", f"https://{ours}"]
    foreign = [{"Host": host} for host in hosts] + [{"Origin": origin} for origin in origins]
    foreign += [{"Host": "other.example", "Origin": "http://other.example"}]
    foreign += [{"Sec_Fetch_Site": "cross-site"}, {"Sec_Fetch_Site": "same-site"}]
    for headers in foreign:
        for path, body in (("/", None), ("/state", None), ("/deal", page.lobby["chosen"])):
            assert page.send(path, body, **headers)[0] == 403, (path, headers)
    assert not Path("runs").exists()
    assert page.send("/deal", page.lobby["chosen"], Origin=f"http://{ours}")[0] == 200
    assert page.send("/", Host="localhost:9000")[0] == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_no_request_names_code_or_a_file(serve):
    Path("bot.py").write_text("open('ran', 'w')\ndef play(view): ...")
    page = Page(serve().port)
    for opponents in (["bot.py:play"], ["greedy"], "greedy", [-1], [99], [True], [], [0] * 4):
        assert page.send("/deal", {"opponents": opponents, "rules": {}})[0] == 400
    for path in ("/bot.py", "/../bot.py", "/%2e%2e/room.py", "/storyboard.py", "/static/app.js"):
        assert page.send(path)[0] == 404
    assert [path.name for path in Path().iterdir()] == ["bot.py"]


def test_a_record_does_not_choose_code_at_a_restart(serve, capsys):
    Path("bot.py").write_text("open('ran', 'w')\ndef play(view): ...")
    Record(None, 1, players=["you", "bot.py:play"]).save("runs/matches/table-1.maumau")
    assert Page(serve().port).match is None
    assert not Path("ran").exists()
    assert "name its opponents again" in capsys.readouterr().err
    assert Page(serve("bot.py:play").port).invited


def test_a_bad_request_is_refused_and_changes_nothing(serve):
    page = Page(serve(f"greedy --resume {staged('start')} --save m").port)
    for path, body, status, words in [
        ("/move", page.here(action="AS"), 400, "AS is not in"),
        ("/move", page.here(action="nonsense"), 400, "nonsense"),
        ("/move", page.here(action="\ud800"), 400, "ud800"),
        ("/deal", {"opponents": [0], "rules": {"\ud800": "\ud800"}}, 400, "ud800"),
        ("/move", page.here(action=[0]), 400, "must name a move"),
        ("/move", "[" * 5000, 400, "JSON object"),
        ("/move", " " * 9000, 413, "at most"),
        ("/deal", {"opponents": [0], "rules": {"hand_size": 3}}, 400, "as text"),
        ("/deal", {"opponents": [0], "rules": {"wild_rank": "8"}}, 400, "wild_rank and skip_rank"),
        ("/review", page.here(), 400, "waits for the end"),
        ("/again", "move=0", 400, "review is gone"),
    ]:
        answer = page.send(path, body)
        assert (answer[0], words in answer[1]) == (status, True), answer
    assert page.send("/review")[0] == 303
    assert Record.load("m").moves == ()


def test_the_page_cannot_move_for_an_opponent(serve):
    page = Page(serve(f"greedy --resume {staged('start')} --save m").port)
    page.match = page.ask("/move", page.here(action="9C"))
    refusals = {page.send("/move", page.here(action=card)) for card in ("8C", "AS")}
    assert refusals == {(400, "It is not your move.")}
    assert page.send("/hint", page.here())[0] == 400


def test_a_second_tab_is_brought_up_to_date(serve):
    port = serve(f"greedy --resume {staged('start')} --save m").port
    first, second = Page(port), Page(port)
    first.move("9C")
    told = second.ask("/move", second.here(action="DRAW"))
    assert told["stale"]
    assert told["move"] == first.match["move"] == len(Record.load("m").moves)


# Saving


@pytest.mark.parametrize("words", ["", "greedy --seed 4 --save m.maumau", "--resume start"])
def test_a_restarted_server_goes_on_where_it_was(serve, words):
    staged("start")
    first = serve(words)
    page = Page(first.port)
    (page if page.match else page.deal()).play(2)
    before = Page(first.port).match
    first.stop()
    again = Page(serve(words).port)
    assert again.invited
    assert again.match == before
    assert len(load_records(".")) == 1
    assert again.play(1).match["move"] == len(load_records(".")[0].moves) > before["move"]


def test_another_command_opens_the_lobby_and_keeps_the_match(serve):
    Page(serve().port).deal()
    page = Page(serve("--preset prsi --players 3").port)
    assert not page.invited
    assert page.match["target"] == 150
    assert page.deal().match["rules"] == Rules.preset("prsi", num_players=3).describe().split("\n")
    assert len(load_records("runs")) == 2


def test_two_servers_never_write_over_each_other(serve):
    one = Page(serve(f"greedy --resume {staged('start')} --save m.maumau").port)
    other = Page(serve("--save m.maumau").port)
    one.move("9C"), other.move("JC")
    assert {action_name(record.moves[0]) for record in load_records(".")} == {"9C", "JC"}


def test_save_replaces_a_file_only_when_told_to(serve):
    Path("m").write_text("notes")
    with pytest.raises(ValueError, match="--overwrite"):
        serve("--save m")
    Page(serve("--save m --overwrite --seed 5").port).deal().deal()
    assert (Record.load("m").seed, Record.load("m-2").seed) == (5, 6)
    Path("m-2").unlink()
    Page(serve("--save m --overwrite --seed 5").port).deal()  # A restart, which goes on with m.
    assert (Record.load("m").seed, Record.load("m-2").seed) == (5, 6)


def test_play_goes_on_while_it_cannot_be_saved(serve):
    Path("folder").touch()
    page = Page(serve("--save folder/m").port).deal()
    assert "could not be saved" in page.match["warning"]
    Path("folder").unlink()
    assert page.play(1).match["warning"] == ""
    assert len(Record.load("folder/m").moves) == page.match["move"]


def test_a_port_in_use(serve):
    taken = serve().port
    with pytest.raises(ValueError, match=f"Port {taken} is in use"):
        serve(f"--port {taken}")
    with server.listen(taken, or_any=True) as listener:
        assert listener.getsockname()[1] != taken


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_the_command_prints_its_address_and_stops_though_a_bot_never_answers(tmp_path):
    bot = "import time\ndef play(view):\n    print('thinking', flush=True)\n    time.sleep(9999)"
    (tmp_path / "bot.py").write_text(bot)
    staged(tmp_path / "start")
    words = "-m maumau_agents play bot.py --resume start --save m --browser --no-open --port 0"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *words.split()], cwd=tmp_path, **pipes) as job:
        try:
            page = Page(int(re.search(r"http://127\.0\.0\.1:(\d+)/", job.stdout.readline())[1]))
            page.match = page.ask("/move", page.here(action="9C"))
            waiting = ThreadPoolExecutor(1).submit(page.send, "/others", page.here())
            assert "thinking\n" in job.stdout
            job.send_signal(signal.SIGTERM)
            assert (job.wait(120), waiting.result()[0]) == (0, 503)
        finally:
            job.kill()
        assert "Traceback" not in job.stderr.read()
    assert Record.load(tmp_path / "m").moves == (parse_action("9C"),)


# The lobby and the review


def test_the_lobby_offers_every_rule_and_preset(serve):
    assert {*lobby.HOUSE_RULES, "num_players"} == set(RULE_FIELDS)
    page = Page(serve().port)
    described = [
        page.ask("/rules", {"opponents": [0], "rules": preset["rules"]})["rules"]
        for preset in page.lobby["presets"]
    ]
    assert described == [rules.describe().splitlines() for rules in PRESETS.values()]


def test_every_level_can_play(serve):
    page = Page(serve().port)
    for index, level in enumerate(lobby.LEVELS):
        page.lobby["chosen"]["opponents"] = [index]
        assert page.deal().play(1).match["scenes"][0]["players"][1]["name"] == level.title


def test_a_rematch_keeps_the_table_and_may_go_a_level_up(serve):
    page = Page(serve("greedy --preset prsi --players 3 --seed 1 --save m").port).deal().play()
    assert page.match["harder"] == "Expert"
    page.match = page.ask("/rematch", page.here())
    page.ask("/rematch", page.here(harder=True))
    records = [Record.load(name) for name in ("m", "m-2", "m-3")]
    assert [(each.seed, each.players[2]) for each in records] == [
        *((1, "greedy"), (2, "greedy"), (3, "expert-v2"))
    ]
    assert {each.rules for each in records} == {Rules.preset("prsi", num_players=3)}


def test_a_position_of_the_review_can_be_tried_again(serve):
    page = Page(serve("greedy --preset small --seed 1 --save m").port).deal().play()
    assert 'action="/again"' in page.review()
    assert page.send("/again", "move=99")[0] == 400
    assert page.send("/again", "move=1")[0] == 303
    played, again = Record.load("m"), Record.load("m-2")
    assert played.winner is not None
    assert (again.seed, again.moves) == (played.seed, played.moves[:1])
