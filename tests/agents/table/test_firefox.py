"""A whole match and the saved pages in Firefox, where it is installed."""

from pathlib import Path

import pytest

from browsers import find_browser
from maumau_agents import review_bot
from maumau_env import Record
from tables import SEED

pytestmark = pytest.mark.slow

OFFLINE = {
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,  # Whatever is left finds no host.
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory, downloads):
    program = find_browser("firefox-esr", "firefox")
    from marionette_driver.marionette import Marionette

    saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    browser = Marionette(
        bin=str(Path(program).resolve()),
        app="fxdesktop",
        port=0,
        headless=True,
        prefs=OFFLINE | saving,
        workspace=str(tmp_path_factory.mktemp("firefox")),
        gecko_log=str(downloads.parent / "firefox.log"),
    )
    try:
        browser.start_session()
        browser.timeout.implicit = 120
        yield browser
    finally:
        browser.cleanup()


def find(firefox, selector):
    """Waits for it."""
    return firefox.find_element("css selector", selector)


def wait_until(firefox, condition):
    from marionette_driver import Wait

    return Wait(firefox, 120).until(lambda _: condition())


def test_a_whole_match_and_its_saved_review(firefox, downloads, serve):
    served = serve(f"greedy --rule target_score=40 --seed {SEED} --save m")
    firefox.navigate(served.address)
    firefox.execute_script("localStorage.pace = 0")
    find(firefox, "#set-up:not([hidden]) #deal").click()
    while True:
        first = find(firefox, ".front .legal, #choices button")
        if find(firefox, "#ending").is_displayed():
            break
        first.click()
    record = Record.load("m")
    assert record.winner is not None
    assert find(firefox, "#final-scores b").text == str(max(record.scores))

    find(firefox, "[aria-keyshortcuts=R]").click()
    find(firefox, "#save").click()
    (page,) = wait_until(firefox, lambda: [f for f in downloads.glob("*.html") if f.stat().st_size])
    served.stop()
    firefox.navigate(page.as_uri())
    find(firefox, ".felt .card")
    before = find(firefox, ".choice").text
    find(firefox, "[data-go=next-move]").click()
    assert find(firefox, ".choice").text != before
    assert "Try this position again" not in find(firefox, "body").text


def test_a_feedback_page(firefox, tmp_path):
    page = tmp_path / "feedback.html"
    page.write_text(review_bot("random", 8, "prsi", guide="greedy").to_html(), encoding="utf-8")
    firefox.navigate(page.as_uri())
    before = find(firefox, ".viewer:has(.card) .choice").text
    find(firefox, "[data-go=next-move]").click()
    assert find(firefox, ".choice").text != before
