"""Real browsers, kept off the network."""

import os
import shutil
from contextlib import contextmanager

import pytest

DESKTOP = {"viewport": {"width": 1100, "height": 700}}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}

# This list replaces Playwright's own, so it repeats those that call out or disturb a test.
_FEATURES_OFF = [
    *("AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying"),
    *("OptimizationHints", "PreconnectToSearch", "Translate", "HttpsUpgrades"),
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
    # The address bar's hidden pages take a third of the time.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
]
_CHROMIUM_FLAGS = [
    f"--disable-features={','.join(_FEATURES_OFF)}",
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def cannot_run(reason):
    """A test is skipped, but not in CI, where that would go unnoticed."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def find_browser(*names):
    found = [program for program in map(shutil.which, names) if program]
    return found[0] if found else cannot_run(f"no {names[0]} on PATH")


@contextmanager
def launch_chromium():
    """For a fixture of a module: while it lasts, no other event loop can run in this thread."""
    program = find_browser("chromium", "chromium-browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_CHROMIUM_FLAGS)


@contextmanager
def open_page(browser, device=DESKTOP):
    """A page with a profile of its own. It must log no error, and ask no other host for anything.

    A test that expects an error takes it out of `page.complaints`.
    """
    context, complaints = browser.new_context(**device), []
    context.set_default_timeout(120_000)
    context.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    context.on("weberror", lambda error: complaints.append(error.error))
    local = "http://127.0.0.1:", "file:", "data:", "blob:"
    context.on("request", lambda r: r.url.startswith(local) or complaints.append(r.url))
    try:
        page = context.new_page()
        page.complaints = complaints
        yield page
    finally:
        context.close()
    assert not complaints, complaints
