"""The table in Chromium, played as a person plays it."""

import queue
import re
import shutil
import socket
import webbrowser
from contextlib import ExitStack
from pathlib import Path

import pytest

from browsers import DESKTOP, PHONE, cannot_run, launch_chromium, open_page
from hidden_cards import CARD, in_sight, leaks
from maumau_agents.cli import play
from maumau_agents.scenes import scenes
from maumau_env import MAU, Record, Rules, action_name, parse_action
from tables import SEED, staged, won

pytestmark = pytest.mark.slow

ASKED = "#felt .legal, #choices button"


@pytest.fixture(scope="module")
def chromium():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def visit(chromium, serve):
    """Starts the table, and opens the lobby, or the match of `--resume`."""
    with ExitStack() as pages:

        def visit(words="", device=DESKTOP, pace=0, path=""):
            # A click waits until its button is still, so only a test with a pace has animations.
            device = device | {"reduced_motion": "no-preference" if pace else "reduce"}
            page = pages.enter_context(open_page(chromium, device))
            page.served = serve(f"{words} --save m.maumau")
            page.add_init_script(f"localStorage.pace = {pace}")
            page.goto(page.served.address + ("matches/m/" if "--resume" in words else path))
            return page

        yield visit


@pytest.fixture
def restart(serve):
    def restart(page, words=""):
        page.served.stop()
        page.served = serve(f"{words} --save m.maumau --port {page.served.port}")

    return restart


def expected(page, words):
    """Takes complaints that the test has caused out of the page's."""
    page.complaints[:] = [line for line in page.complaints if words not in str(line)]


def saved(name="m"):
    return Record.load(f"{name}.maumau")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def says(page, selector, words):
    page.locator(selector).get_by_text(words).first.wait_for()


def loaded_twice(page):
    """For a loop of checks that must hold before and after a reload."""
    yield
    page.reload()
    yield


def press_card(page, name):
    page.locator(f'.front .legal[data-action="{name}"]').click(position={"x": 12, "y": 20})


def hand(page):
    page.wait_for_selector(ASKED)
    return page.eval_on_selector_all(".front .card", "all => all.map(c => c.dataset.action)")


def covered(page, selector):
    """The text of those that something else lies on, at their middle or near a corner."""
    assert page.locator(selector).count()
    return page.eval_on_selector_all(
        selector,
        """all => all.filter(part => {
            const {left, right, top, bottom} = part.getBoundingClientRect();
            const points = [[left + 6, top + 6], [right - 6, bottom - 6]];
            return points.some(([x, y]) => !part.contains(document.elementFromPoint(x, y)));
        }).map(part => part.textContent)""",
    )


def take_a_turn(page, touch=False):
    """Presses the first thing on offer where a finger would. False once the match is over."""
    x, y, over = page.wait_for_function(
        """() => {
            const card = document.querySelector(".front .legal > svg");
            const first = card ?? document.querySelector("#choices button");
            const box = first?.getBoundingClientRect();
            return box && [box.left + 18, box.top + 20, !document.getElementById("ending").hidden];
        }"""
    ).json_value()
    if not over:
        (page.touchscreen.tap if touch else page.mouse.click)(x, y)
    return not over


def play_with_a_reload(page, after, touch=False):
    answers = []
    hand(page)
    page.on("response", lambda r: r.request.resource_type == "fetch" and answers.append(r.text()))
    for _ in range(after):
        assert take_a_turn(page, touch)
    while page.wait_for_selector(ASKED) and button(page, "Next round").is_visible():
        take_a_turn(page, touch)
    before, visible = hand(page), in_sight(saved())[-1][0]
    assert set(before) == set(map(action_name, saved().game().hands[0]))
    assert set(CARD.findall(page.inner_html("#felt"))) <= visible
    assert page.locator(".seat:not(.front) .card:is([aria-label], [data-action])").count() == 0
    page.reload()
    assert hand(page) == before
    while take_a_turn(page, touch):
        pass
    record = saved()
    assert page.inner_text("#verdict").startswith("You won") == (record.winner == 0)
    shown = page.locator("#final-scores b").all_inner_texts()
    assert [*map(int, shown)] == sorted(record.game().scores, reverse=True)
    assert len(answers) > after
    assert leaks(record, answers) == set()
    return record


# Playing


def test_the_command_opens_the_lobby_on_the_default_port(chromium, serve, monkeypatch):
    try:
        socket.create_server(("127.0.0.1", play.PORT)).close()
    except OSError:
        cannot_run("another program has the default port")
    opened = queue.Queue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    served = serve(usual="")
    assert opened.get(timeout=120) == served.address == "http://127.0.0.1:8327/"
    with open_page(chromium) as page:
        page.goto(served.address)
        assert page.get_by_role("radio", name=re.compile("^Champion")).is_checked()


def test_a_whole_match_of_four_with_the_mouse(visit):
    page = visit(f"--seed {SEED + 9} --rule target_score=120")
    page.get_by_label("4 players").check()
    page.get_by_label("Opposite").select_option(label="Beginner")
    page.get_by_label("On your right").select_option(label="Expert")
    button(page, "Deal the cards").click()
    record = play_with_a_reload(page, after=3)
    assert record.rules == Rules(num_players=4, target_score=120)
    assert record.players[2:] == ("random", "expert-v2")
    rows = page.locator("#sheet tbody tr")
    assert rows.count() == record.game().rounds_played
    totals = [int(cell.split()[0]) for cell in rows.last.locator("td").all_inner_texts()]
    assert totals == record.game().scores


def test_a_whole_match_of_prsi_on_a_phone(visit):
    page = visit(f"greedy --seed {SEED}", PHONE)
    page.get_by_label("Prší").tap()
    button(page, "Deal the cards").tap()
    assert play_with_a_reload(page, after=2, touch=True).rules == Rules.preset("prsi")


def test_the_keyboard_plays_calls_and_wishes_while_cards_move(visit):
    page = visit(f"greedy --resume {staged('JC 9S', '7C 8C')}", pace=0.5)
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
        says(page, "#question", asked)
        for key in keys:
            page.keyboard.press(key)
    assert page.evaluate("glides") > 0
    says(page, "#question", "Your move")
    assert saved().moves[:3] == (parse_action("JC"), MAU, parse_action("WISH_S"))
    assert page.evaluate("document.activeElement.ariaLabel") == "9 of spades"
    assert "you played Jack of clubs" in page.text_content("#spoken")
    assert page.get_by_role("img", name="The wish is spades").is_visible()
    page.focus("#pace")
    page.keyboard.press("ArrowLeft")
    assert page.evaluate("[document.activeElement.id, document.activeElement.value]") == [
        "pace",
        "1",
    ]


def test_a_refusal_and_a_catch_of_a_bot_whose_name_stays_text(visit):
    Path("<b>.py").write_text("def shy(view):\n    return min(view.legal_actions)")
    page = visit(f"<b>.py:shy --in-process --resume {staged('AH 9S', 'KH 7C')}")
    hand(page)
    button(page, "9 of spades").click(force=True, position={"x": 15, "y": 20})
    says(page, "#caption", "does not fit")
    press_card(page, "AH")
    button(page, "Mau!").click()
    says(page, "#question", "<b>.py:shy did not call Mau!")
    button(page, "Catch!").click()
    says(page, "#log", "You caught <b>.py:shy not calling Mau; <b>.py:shy took 2 cards")
    page.get_by_role("link", name="Lobby").click()
    says(page, "#matches", "Against <b>.py:shy")


# Saying why


def test_a_result_is_explained_and_stays_over_a_reload(visit):
    start = staged("8H JC", "JD AS", jack_finish_doubles=True)
    page = visit(f"greedy --resume {start}")
    press_card(page, "8H")
    says(page, "#question", "a last Jack needs Mau Mau")
    button(page, "Mau Mau!").click()
    press_card(page, "JC")
    for _ in loaded_twice(page):
        says(page, "#question", "You went out and scored 60 (30, doubled for the Jack)")
        assert page.locator(".bubble").all_inner_texts() == ["30 points \u00d7 2"]
        assert page.locator("#sheet tbody tr").count() == 1
    button(page, "Next round").click()
    says(page, "#round", "Round 2")
    page.reload()
    says(page, "#round", "Round 2")


def test_short_draws_forced_passes_reshuffles_and_the_endgame_are_shown(visit):
    start = staged(
        "9C KC 9D", "7C KD 7D", "8C", "start", "DRAW PASS 7C",
        num_suits=2, ranks=("7", "8", "9", "K"), seven_draws=3, free_stocks=2, mau_calls=False,
    )  # fmt: skip
    page = visit(f"greedy --resume {start}", PHONE)
    says(page, "#felt .endgame", "Endgame once the stock runs out")
    assert page.inner_text("#caption").startswith("Last move: Casual played")
    page.route("**/others", lambda route: None)  # Unanswered, so that the scene stays.
    button(page, "Draw 3").click()
    says(page, "#caption", "as no more were left; the discards were reshuffled; the endgame began")
    says(page, "#felt .bubble", "Reshuffled")
    says(page, "#felt .endgame.begun", "Endgame: draw only if no card fits")


def test_the_reason_for_a_pass_stays_in_sight(visit):
    page = visit(f"greedy --resume {staged('7C 8C 9C', 'AH AS AD', '10H KS')}", PHONE)
    button(page, "Draw").click()
    says(page, "#caption", "Last move: Casual played")
    assert page.locator("#own-move").is_visible()
    assert page.inner_text("#own-move") == "Your last move: passed, as the drawn card did not fit"
    button(page, "Rules").click()
    assert page.locator("#rules li").all_inner_texts() == saved().rules.describe().splitlines()
    assert re.search("shuffled.*empty stock", page.inner_text("#rules"))


def test_a_redeal_a_round_on_points_and_a_final_box_that_hides_nothing(visit):
    rules = {"target_score": 1, "max_round_turns": 1, "max_redeals": 1, "play_drawn": False}
    page = visit(f"greedy --resume {staged('7C 8C', **rules)}", PHONE)
    button(page, "Draw").click()
    says(page, "#question", "Nobody went out by turn 1, so nobody scores and the cards are dealt")
    assert page.locator("#sheet tbody td").all_text_contents() == ["0", "0"]
    button(page, "Next round").click()
    says(page, "#question", "no redeal left. With the fewest points in hand")
    felt, box = (page.locator(part).bounding_box() for part in ("#felt", "#ending"))
    assert box["y"] >= felt["y"] + felt["height"]
    assert covered(page, ".count, #choices button") == []
    button(page, "Close").click()
    assert not page.locator("#ending").is_visible()
    button(page, "Play again").click()
    page.wait_for_url("**/matches/m-2/")
    assert saved("m-2").rules == saved().rules


# Every match has its own address


def test_the_lobby_lists_every_match_and_says_why_one_cannot_go_on(visit):
    won("m-2.maumau")
    staged("7C 8C", path="m-3.maumau", players=["you", "gone.py"])
    Path("m-4.maumau").write_text("maumau record 3\nseed: x")
    page = visit(f"greedy --resume {staged('AH 9S 9C')}")
    press_card(page, "AH")
    cards = hand(page)
    page.get_by_role("link", name="Lobby").click()
    button(page, "Deal the cards").click()
    page.wait_for_url("**/matches/m-5/")
    page.get_by_role("link", name="Lobby").click()
    says(page, "#matches", "m-4.maumau cannot be read")
    rows = page.locator("#matches li").all_inner_texts()
    assert len(rows) == 5
    assert "To play against gone.py, name it" in rows[3]
    assert re.fullmatch(r"Against Casual\s.*20\d\d.* · 15\s:\s0 · won\sReview", rows[4])
    page.get_by_role("link", name="Go on").nth(1).click()
    assert hand(page) == cards


def test_a_review_retries_its_own_match_also_after_a_restart(visit, restart):
    won("m.maumau")
    staged("8C 9C", rest="10C", path="m-2.maumau", moves="8C 9C", players=["you", "greedy"],
           target_score=1, auto_calls=True)  # fmt: skip
    page = visit(path="matches/m/review")
    other = page.context.new_page()
    other.goto(f"{page.served.address}matches/m-2/review")
    for tab in (page, other):
        button(tab, "Try this position again").wait_for()
    other.close()
    restart(page)
    button(page, "Try this position again").click()
    page.wait_for_url("**/matches/m-retry/")
    assert hand(page) == ["8H", "9H"]
    assert page.inner_text("#round").startswith("Retry")
    while take_a_turn(page):
        pass
    says(page, "#tally", "A retry does not count")
    page.get_by_role("link", name="Review").click()
    page.get_by_role("link", name="Back to the table").click()
    page.wait_for_url("**/matches/m/")
    says(page, "#tally", "You have won 2 of 2 matches")
    page.get_by_role("link", name="Lobby").click()
    says(page, "#matches li:first-child", "Retry")


def test_a_click_in_a_stale_tab_is_answered(visit):
    page = visit(f"greedy --resume {staged('AH 9H 9C')}")
    other = page.context.new_page()
    other.goto(page.url)
    hand(other)
    press_card(page, "AH")
    cards = hand(page)
    press_card(other, "9H")
    says(other, "#trouble", "The match had moved on")
    assert hand(other) == cards


def test_a_lobby_that_outlives_its_bot_deals_no_other(visit, restart):
    for name in ("ann.py", "bob.py"):
        Path(name).write_text("def play(view):\n    return min(view.legal_actions)")
    page = visit("ann.py --in-process")
    assert page.get_by_label("ann.py").is_checked()
    restart(page, "bob.py --in-process")
    button(page, "Deal the cards").click()
    says(page, "#refusal", "ann.py is not on offer any more")
    assert not Path("m.maumau").exists()
    page.get_by_label("bob.py").check()
    button(page, "Deal the cards").click()
    hand(page)
    assert saved().players == ("you", "bob.py")


def test_an_open_page_says_how_to_bring_the_server_back(visit, restart):
    page = visit(f"greedy --resume {staged('AH 9S 9C')}")
    hand(page)
    page.served.stop()
    take_a_turn(page)
    says(page, "#trouble", f"with --port {page.served.port}, and play goes on")
    restart(page)
    says(page, "#log", "You played")
    hand(page)
    assert saved().moves[0] == parse_action("AH")
    assert page.locator("#trouble").is_hidden()
    expected(page, "ERR_CONNECTION")


# Your rules


def test_house_rules_are_checked_in_the_forms_words_and_kept(visit, restart):
    page = visit("greedy")
    page.get_by_text("House rules", exact=True).click()
    page.get_by_label("Gives another turn").select_option("9")
    says(page, "#refusal", "“Gives another turn” and “A 9 reverses the direction” both give the 9")
    marked = page.locator("[aria-invalid=true]")
    assert [box.get_attribute("name") for box in marked.all()] == ["again_rank", "nine_reverses"]
    page.get_by_label("A 9 reverses").uncheck()
    cards = page.get_by_label("Cards dealt to each player2 to 7")
    cards.fill("9")
    cards.press("Enter")
    says(page, "#refusal", "“Cards dealt to each player” must be from 2 to 7")
    cards.fill("6")
    cards.press("Enter")
    page.wait_for_function("() => document.body.textContent.includes('six cards each')")
    page.reload()
    assert page.get_by_label("Your rules").is_checked()
    assert not Path("m.maumau").exists()

    page.get_by_label("German").check()
    button(page, "Deal the cards").click()
    hand(page)
    restart(page, "greedy")
    page.goto(page.served.address)
    page.get_by_label("Your rules").check()
    button(page, "Deal the cards").click()
    hand(page)
    assert saved().rules == Rules.preset("german")
    assert saved("m-2").rules == Rules(again_rank="9", nine_reverses=False, hand_size=6)


# A bot that hangs or fails


@pytest.mark.parametrize(
    ("mood", "option", "words"),
    [("hang", "--move-seconds 2", "did not answer in time"), ("fail", "--in-process", "failed")],
)
def test_the_page_says_what_a_bot_did_and_how_to_go_on(visit, moody_bot, mood, option, words):
    moody_bot(mood)
    page = visit(f"bot.py --resume {staged('AH 9S 9C')} {option}")
    press_card(page, "AH")
    for _ in loaded_twice(page):
        says(page, "#question", f"bot.py {words}. The terminal says more. The match is saved.")
    moody_bot("")
    button(page, "Try again").click()
    says(page, "#log", "bot.py drew 1 card")


def test_the_lobby_answers_while_a_bot_hangs(visit, moody_bot):
    moody_bot("hang")
    page = visit(f"bot.py --resume {staged('AH 9S 9C')} --in-process")
    hand(page)
    page.clock.install()
    with page.expect_request("**/others"):
        press_card(page, "AH")
    page.clock.fast_forward(6000)
    says(page, "#question", "Still waiting for bot.py. The match is saved.")
    page.locator("#choices").get_by_text("Lobby").click()
    page.get_by_role("link", name="Go on").click()
    says(page, "#caption", "Last move: you played")
    moody_bot("")
    says(page, "#log", "bot.py drew 1 card")


# Advice


def test_a_hint_names_the_level_calls_a_tie_a_tie_and_covers_calls(visit):
    page = visit(f"--resume {staged('8H 8C 8S', rest='8D', target_score=1)}")
    button(page, "Hint").click()
    says(page, "#question", "are tied, 100% to win")
    assert page.inner_text("#caption") == "If all play on as Champion would:"
    assert page.locator(".front .best").count() == 3
    press_card(page, "8H")
    press_card(page, "8C")
    says(page, "#question", "One card left")
    button(page, "Hint").click()
    says(page, "#question", "Mau! is best, 100% to win")


def test_a_review_is_saved_without_the_buttons_that_need_the_server(visit):
    won("m.maumau", "champion")
    page = visit()
    page.get_by_role("link", name="Review").click()
    with page.expect_download() as download:
        page.get_by_text(re.compile("^Save")).click()
    assert "champion-v" not in page.inner_text("main")
    shutil.copy(download.value.path(), "review.html")
    page.served.stop()
    page.goto(Path("review.html").absolute().as_uri())
    page.get_by_role("img", name="8 of hearts, 100%").wait_for()
    assert not re.search("Try this position|Back to the table", page.inner_text("body"))


# Small screens


def hoard(cards, num_players=2):
    """The others play what they can, and the person draws, until it is their turn with so many."""
    game = Record(Rules(num_players=num_players, free_stocks=None, target_score=9999), SEED).game()
    while len(game.hands[0]) < cards or game.current_player or len(game.legal_actions()) < 2:
        legal = game.legal_actions()
        game.step(legal[0 if game.current_player else -1])
    return Record.from_game(game).save("start")


def reachable(page):
    """The cards in front whose corner, with the rank, lies open."""
    return page.eval_on_selector_all(
        ".front .card > svg",
        """all => all.map(card => {
            const {x, y, width, height} = card.querySelector("text").getBoundingClientRect();
            const there = document.elementFromPoint(x + width / 2, y + height / 2);
            return there?.closest(".card")?.dataset.action;
        })""",
    )


@pytest.mark.parametrize("cards", [20, 27])
def test_a_hoard_can_be_reached_and_covers_nothing(visit, cards):
    page = visit(f"greedy --resume {hoard(cards)}", PHONE)
    names = hand(page)
    assert reachable(page) == names
    assert len(names) >= cards
    assert covered(page, ".count") == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    page.keyboard.press("ArrowRight")
    page.locator(".front .card").first.focus()
    assert covered(page, ".front .card:focus-visible") == []


def test_a_fan_hides_no_card_under_the_focus_and_no_word_of_the_endgame(visit):
    page = visit(f"greedy --resume {staged('7H 8H 9H QH KH')}", PHONE)
    names = hand(page)
    page.keyboard.press("ArrowRight")
    assert page.locator(".front .card:focus-visible").count() == 1
    assert reachable(page) == names

    (scene,) = scenes(Record(Rules(num_players=3), SEED), 0)
    sizes_that_cover = page.evaluate(
        """async ([scene, deck]) => {
            const {Felt} = await import("/felt/felt.js");
            const root = document.body.appendChild(document.createElement("div"));
            root.style.cssText = "position: fixed; top: 0; width: 343px; height: 400px";
            const felt = new Felt(root);  // As large as in a review.
            return deck.map((_, index) => index + 1).filter((size) => {
                Object.assign(scene.players[0], {size, hand: deck.slice(0, size)});
                felt.show(scene, {glide: 0});
                const note = root.querySelector(".endgame");
                const {left, top} = note.getBoundingClientRect();
                return [8, 30, 50, 70, 90].some(
                    (x) => document.elementFromPoint(left + x, top + 3) !== note
                );
            });
        }""",
        [scene, [action_name(card) for card in range(20)]],
    )
    assert sizes_that_cover == []


def test_no_name_breaks_or_is_cut_on_a_phone(visit):
    game = Record(Rules(num_players=4, target_score=1), SEED).game()
    while not game.is_over:
        game.step(game.legal_actions()[0])
    Record.from_game(game, ["you", *3 * ["search"]]).save("m.maumau")
    page = visit(device=PHONE)
    broken = """() => {
        const found = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        for (let text; (text = texts.nextNode()); ) {
            for (const word of text.data.matchAll(/Grandmaster/g)) {
                const range = new Range(), {scrollWidth, clientWidth} = text.parentElement;
                range.setStart(text, word.index), range.setEnd(text, word.index + word[0].length);
                const lines = range.getClientRects().length;
                const told = text.parentElement.closest("#spoken");
                if (lines && !told) found.push(lines > 1 || scrollWidth > clientWidth);
            }
        }
        return [found.length > 3, found.includes(true)];
    }"""

    def check_names():
        for width in (390, 375):
            page.set_viewport_size({"width": width, "height": 664})
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            assert page.evaluate(broken) == [True, False], width

    says(page, "#matches", "Grandmaster")
    button(page, "Deal the cards").wait_for()
    check_names()
    page.get_by_role("link", name="Against").click()
    page.locator("#ending").wait_for()
    check_names()
    button(page, "Scores").click()
    check_names()
