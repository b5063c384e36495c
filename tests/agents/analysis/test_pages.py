"""The pages of both reviews in Chromium, opened as files."""

from dataclasses import replace

import pytest

from browsers import DESKTOP, PHONE, launch_chromium, open_page
from maumau_agents import review, review_bot
from maumau_agents.analysis.review import TableLinks
from maumau_env import DRAW, Rules, action_name
from reviewed import EXPERT, match_with_a_missed_call, matches_of
from sample_bots import never_calls

pytestmark = pytest.mark.slow

BOXES = """(selector) => [...document.querySelectorAll(selector)].map((part) => {
    const text = document.createRange();
    text.selectNodeContents(part);
    return text.getBoundingClientRect().toJSON();
})"""


@pytest.fixture(scope="module")
def chromium():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page(chromium, request):
    device = getattr(request, "param", DESKTOP) | {"reduced_motion": "reduce"}
    with open_page(chromium, device) as page:
        yield page


@pytest.fixture
def visit(page, tmp_path):
    def visit(html):
        file = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())

    return visit


@pytest.fixture(scope="module")
def one_round():
    return review(match_with_a_missed_call([never_calls, EXPERT]), 0, EXPERT)


@pytest.fixture(scope="module")
def three_players():
    names = ["you", "Beginner", "Beginner"]
    rules = Rules(num_players=3, target_score=60)
    (record,) = matches_of([never_calls, EXPERT, EXPERT], rules, players=names)
    return review(record, 0, EXPERT, samples=200)


def heading(decision):
    return f"Round {decision.round}, move {decision.move + 1}"


def test_keys_and_the_address_lead_through_the_match(page, visit, one_round):
    visit(one_round.to_html())
    title, first = page.locator(".choice h3"), next(d for d in one_round.decisions if d.grade)
    assert title.inner_text() == heading(one_round.mistakes[0])
    for key in "m", "M":
        page.evaluate("location.hash = '#move-1'")
        title.get_by_text("Round 1, move 1", exact=True).wait_for()
        page.keyboard.press(key)
        assert first.move and title.inner_text() == heading(first)
    page.keyboard.press("ArrowRight")
    assert page.url.endswith(f"#move-{first.move + 2}")
    assert page.locator(".previous").inner_text().startswith("Previous move: player_0 ")


def test_a_match_of_one_round_shows_one_chance(page, visit, one_round, three_players):
    for result, chances in (one_round, 1), (three_players, 2):
        visit(result.to_html())
        assert page.locator(".alternatives .played").inner_text().count("%") == chances


def test_a_tie_is_called_a_tie(page, visit, three_players):
    tie = next(d for d in three_players.decisions if d.action in d.tied and len(d.tied) > 1)
    best = next(d for d in three_players.decisions if d.tied == (d.action,))
    for decision, words in (tie, "A tie with"), (best, "Best move"):
        visit(replace(three_players, decisions=[decision]).to_html())
        assert words in page.locator(".verdict").inner_text()
        assert page.locator(".verdict .chip").count() == len(decision.tied)


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_three_players_on_a_phone(page, visit, three_players):
    drawable = next(choice for choice in three_players.decisions if DRAW in choice.chances)
    costly = replace(drawable, grade="blunder", loss=0.888, kind="blunders")
    visit(replace(three_players, decisions=[costly]).to_html())
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    (cost,), (words,) = (page.evaluate(BOXES, f"#mistakes button > {tag}") for tag in ("b", "span"))
    assert cost["right"] + 4 < words["left"]

    names = page.locator(".plate b").all_inner_texts()
    assert len(set(names)) == 3
    assert page.locator("h1").inner_text() == f"Review: you against {names[1]}, {names[2]}"
    assert "points" not in page.locator("main").inner_text()

    page.locator(".stock .note").scroll_into_view_if_needed()
    assert page.locator(".stock .note").evaluate(
        """(note) => {
            const { left, right, top, bottom } = note.getBoundingClientRect();
            const spots = [[left + 5, top + 3], [right - 5, top + 3], [right - 5, bottom - 3]];
            return spots.every(([x, y]) => document.elementFromPoint(x, y) === note);
        }"""
    )


def test_a_served_review_is_saved_without_the_servers_buttons(page, visit, one_round, tmp_path):
    html, address = one_round.to_html(TableLinks("/back", "/retry")), "http://127.0.0.1:1/review"
    page.route(address, lambda route: route.fulfill(body=html, content_type="text/html"))
    page.goto(address)
    retry = page.get_by_role("button", name="Try this position again")
    assert retry.get_attribute("value") == str(one_round.mistakes[0].move)
    with page.expect_download() as download:
        page.get_by_role("link", name="Save this review").click()
    saved = download.value.path().read_text(encoding="utf-8")
    assert "/retry" not in saved and "/back" not in saved
    for text in saved, page.content():  # The second is what the browser itself would save.
        visit(text)
        assert page.locator("form, a").count() == 0
        assert page.locator("#mistakes li").count() == len(one_round.mistakes)
        page.get_by_role("button", name="Next move").click()
        assert page.url.endswith(f"#move-{one_round.mistakes[0].move + 2}")


def test_feedback_steps_through_the_match_of_each_example(page, visit):
    result = review_bot("random", 16, Rules(target_score=1), EXPERT)
    examples = [habit.example for habit in result.habits if habit.example]
    visit(result.to_html())
    viewers = page.locator(".viewer")
    verdicts = page.locator(".verdict b").all_text_contents()
    assert viewers.count() == len(verdicts) == len(examples) > 1
    assert set(verdicts) <= {"mistake", "blunder"}
    assert "points" not in "".join(page.locator("main > p").all_inner_texts())

    viewer, (record, seat, decision) = viewers.nth(1), examples[1]
    viewer.get_by_role("button", name="Next move").click()
    viewer.get_by_label("All hands").check()
    assert viewer.locator(".seat .card[aria-label]").count() == sum(
        map(len, record.game(decision.move + 1).hands)
    )
    viewer.evaluate("(root) => root.scrollIntoView({ block: 'center' })")
    page.keyboard.press("ArrowLeft")
    hand = viewer.locator(".front .card").evaluate_all("all => all.map(c => c.dataset.action)")
    assert set(hand) == set(map(action_name, record.game(decision.move).hands[seat]))
    viewer.locator(".moves button").first.click()
    assert viewer.locator("h3").inner_text() == "Round 1, move 1"
    viewer.get_by_role("button", name="The mistake").click()
    assert page.locator(".choice h3").all_inner_texts() == [heading(e.decision) for e in examples]
