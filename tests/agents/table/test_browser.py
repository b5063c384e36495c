"""The table in Chromium, played as a person plays it."""

import os
import re
import shutil
from pathlib import Path

import pytest

from hidden_cards import CARD, in_sight, leaks
from maumau_env import MAU, PASS, Record, Rules, action_name, parse_action

SEED = 9876543210123
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
DESKTOP = {"viewport": {"width": 1024, "height": 640}}
PHONE = {"viewport": {"width": 360, "height": 660}, "has_touch": True, "is_mobile": True}
ASKED = "#felt .legal, #choices button"


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium, serve):
    """Opens the table. Afterwards it checks that the page logged no error, and stayed at home."""
    contexts, complaints = [], []

    def visit(words, device=DESKTOP, pace=0):
        served = serve(f"{words} --save match.maumau")
        contexts.append(chromium.new_context(**device, reduced_motion=None if pace else "reduce"))
        page = contexts[-1].new_page()
        page.served, page.complaints, page.answers = served, complaints, []
        page.set_default_timeout(120_000)
        page.add_init_script(f"localStorage.pace = {pace}")
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda r: r.url.startswith(served.address) or complaints.append(r.url))
        page.on("response", lambda r: r.request.resource_type == "fetch" and read(page, r))
        page.goto(served.address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert complaints == []


def read(page, response):
    if not response.url.endswith("/review"):  # It is refused until the match is over.
        page.answers.append(response.text())


def saved(name="match.maumau"):
    return Record.load(name)


def staged(*hand, theirs=(), **rules):
    """The person moves first, with these cards, on the 10 of hearts."""
    mine, top = [parse_action(card) for card in hand], parse_action("10H")
    known = [parse_action(card) for card in theirs]
    rest = known + [card for card in range(32) if card not in (*mine, *known, top)]
    deck = [*(card for pair in zip(mine, rest, strict=False) for card in pair), top]
    rules = Rules(hand_size=len(hand), **rules)
    return Record(rules, SEED, dealer=1, deck=deck + rest[len(mine) :]).save("start")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def hand(page):
    page.wait_for_selector(ASKED)
    return page.eval_on_selector_all(".front .card", "all => all.map(c => c.dataset.action)")


def take_a_turn(page, touch=False):
    """Presses the first thing on offer where a finger would. False once the match is over."""
    x, y, over = page.wait_for_function(
        """() => {
            const card = document.querySelector(".front .legal > svg");
            const first = card ?? document.querySelector("#choices button");
            const box = first?.getBoundingClientRect();
            const over = !document.getElementById("ending").hidden;
            return box && [box.left + 18, box.top + 20, over];
        }"""
    ).json_value()
    if not over:
        (page.touchscreen.tap if touch else page.mouse.click)(x, y)
    return not over


def play_with_a_reload(page, after, touch=False):
    for _ in range(after):
        assert take_a_turn(page, touch)
    while page.wait_for_selector(ASKED) and button(page, "Next round").is_visible():
        take_a_turn(page, touch)
    before, seen = hand(page), in_sight(saved())[-1][0]
    assert set(before) == set(map(action_name, saved().game().hands[0]))
    assert set(CARD.findall(page.inner_html("#felt"))) <= seen
    assert page.locator(".seat:not(.front) .card:is([aria-label], [data-action])").count() == 0
    page.reload()
    assert hand(page) == before
    while take_a_turn(page, touch):
        pass
    record = saved()
    assert page.inner_text("#verdict").startswith("You won") == (record.winner == 0)
    shown = page.locator("#final-scores b").all_inner_texts()
    assert [*map(int, shown)] == sorted(record.game().scores, reverse=True)
    assert len(page.answers) > after
    assert leaks(record, page.answers) == set()
    return record


def test_a_whole_standard_match_of_four_with_the_mouse(visit):
    page = visit(f"--seed {SEED + 9}")  # Three rounds, and a catch.
    page.get_by_label("4 players").check()
    page.get_by_label("Opposite").select_option(label="Beginner")
    page.get_by_label("On your right").select_option(label="Master")
    button(page, "Deal the cards").click()
    record = play_with_a_reload(page, after=8)
    assert (record.rules, record.players) == (
        Rules(num_players=4),
        ("you", "expert-v2", "random", "champion-v1"),
    )
    rows = page.locator("#sheet tbody tr")
    assert rows.count() == record.game().rounds_played
    totals = [int(cell.split()[0]) for cell in rows.last.locator("td").all_inner_texts()]
    assert totals == record.game().scores

    button(page, "Play again").click()
    assert len(hand(page)) >= 5
    assert (saved("match-2.maumau").players, rows.count()) == (record.players, 0)


def test_a_whole_match_of_prsi_on_a_phone_and_its_review(visit):
    page = visit(f"greedy --seed {SEED}", PHONE)
    page.get_by_label("Prší").tap()
    button(page, "Deal the cards").tap()
    record = play_with_a_reload(page, after=2, touch=True)
    assert record.rules == Rules.preset("prsi")

    page.get_by_role("button", name=re.compile("Review|Why did I lose")).tap()
    again = button(page, "Try this position again").locator("visible=true").first
    move = int(again.get_attribute("value"))
    again.tap()
    assert set(hand(page)) == set(map(action_name, record.game(move).hands[0]))
    assert saved("match-2.maumau").moves == record.moves[:move]
    assert saved() == record


def test_the_keyboard_plays_calls_and_wishes_while_cards_move(visit):
    page = visit(f"greedy --resume {staged('JC', '9S', theirs=['7C', '8C'])}", pace=0.5)
    hand(page)
    page.evaluate(
        """() => {
            const animate = Element.prototype.animate;
            window.glides = 0;
            Element.prototype.animate = function (...how) {
                glides += this.matches(".card");
                return animate.apply(this, how);
            };
        }"""
    )
    for asked, keys in [
        ("Your move", ["h"]),
        ("to win", ["ArrowRight", "ArrowLeft", "Enter"]),
        ("One card left", ["m"]),
        ("Wish a suit", ["4"]),
    ]:
        page.locator("#bar").get_by_text(asked).wait_for()
        for key in keys:
            page.keyboard.press(key)
    assert page.evaluate("glides") > 0
    page.locator("#question").get_by_text("Your move").wait_for()
    assert saved().moves[:3] == (parse_action("JC"), MAU, parse_action("WISH_S"))
    assert page.evaluate("document.activeElement.ariaLabel") == "9 of spades"
    assert "you played Jack of clubs" in page.text_content("#spoken")
    assert page.get_by_role("img", name="The wish is spades").is_visible()


def test_a_hint_a_refusal_and_a_catch(visit):
    Path("<b>.py").write_text("def shy(view):\n    return min(view.legal_actions)")
    page = visit(f"<b>.py:shy --resume {staged('AH', '9S', theirs=['KH', '7C'], target_score=1)}")
    button(page, "9 of spades").click(force=True, position={"x": 15, "y": 20})
    page.locator("#caption").get_by_text("does not fit").wait_for()
    button(page, "Hint").click()
    page.get_by_role("button", name=re.compile(r"Ace of hearts, \d+%")).click()
    button(page, "Mau!").click()
    page.locator("#question").get_by_text("<b>.py:shy did not call Mau!").wait_for()
    button(page, "Catch!").click()
    page.locator("#log").get_by_text("You caught <b>.py:shy, who took 2 cards").wait_for()
    assert PASS in saved().moves


def test_every_card_of_a_hoard_can_be_reached_on_a_phone(visit):
    game = Record(None, SEED).game()
    while len(game.hands[0]) < 27:
        legal = game.legal_actions()
        game.step(legal[0 if game.current_player else -1])
    Record.from_game(game).save("start")
    page = visit("greedy --resume start", PHONE)
    cards = hand(page)
    reached = page.eval_on_selector_all(
        ".front .card > svg",
        """all => all.map(card => {
            const {left, top} = card.getBoundingClientRect();
            return document.elementFromPoint(left + 14, top + 16)?.closest(".card")?.dataset.action;
        })""",
    )
    assert reached == cards
    assert len(cards) >= 27
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_house_rules_are_checked_as_they_are_chosen(visit):
    page = visit("greedy")
    page.get_by_text("House rules").click()
    page.get_by_label("Fits on anything").select_option("8")
    page.get_by_text("both give the 8 a power").wait_for()
    page.get_by_label("Skips the next player").select_option("A")
    page.get_by_label("A 9 reverses").uncheck()
    button(page, "Deal the cards").click()
    hand(page)
    rules = Rules(wild_rank="8", skip_rank="A", nine_reverses=False)
    assert saved().rules == rules
    button(page, "Rules").click()
    assert page.locator("#rules li").all_inner_texts() == [
        line.replace("MAU_MAU", "Mau Mau").replace("MAU", "Mau")
        for line in rules.describe().splitlines()
    ]


def test_an_open_page_outlives_a_restart(visit, serve):
    page = visit(f"greedy --resume {staged('AH', '9S', '9C')}")
    hand(page)
    page.served.stop()
    take_a_turn(page)
    page.get_by_text("The server is away").wait_for()
    serve(f"--port {page.served.port} --save match.maumau")
    page.locator("#log").get_by_text("You played").wait_for()
    hand(page)
    assert saved().moves[0] == parse_action("AH")
    assert all("ERR_CONNECTION" in complaint for complaint in page.complaints)
    page.complaints.clear()
