"""The tests share one browser. Any request that is not for a file or for the test's own server fails the test."""

import contextlib
import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from edge.model.bundle import STARTER
from tests.edge.track import tops, view, write_run
from tests.helpers import program, run
from tests.web.browsing import DESKTOP, MARKUP, QUIET

RAIL = "..D.D.S...D...D.S.J.."


@pytest.fixture(scope="package")
def browser():
    # The whole browser builds its toolbars again for each test's window, which takes a second.
    chromium = shutil.which("chromium-headless-shell") or program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def new_page(browser):
    """Opens a page on a screen from `browsing`, with cookies of its own."""
    faults = []

    def only_ours(route):
        if route.request.url.startswith(("file:", "http://127.0.0.1:")):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with contextlib.ExitStack() as stack:

        def open_page(screen=DESKTOP):
            opened = stack.enter_context(contextlib.closing(browser.new_page(**screen)))
            opened.route("**/*", only_ours)
            opened.on("pageerror", lambda error: faults.append(error))
            opened.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
            return opened

        yield open_page
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(scope="package")
def recorded(tmp_path_factory):
    """The survey that the tests share, and must not change. Some of its names are markup, and a part is dark."""
    folder, rows = tmp_path_factory.mktemp("pages"), tops(RAIL, 192)
    shutil.copytree(STARTER, folder / "model")
    manifest = (STARTER / "manifest.json").read_text()
    (folder / "model/manifest.json").write_text(manifest.replace('"damage"', json.dumps(MARKUP)))
    frames = [view([RAIL], top) * np.uint8(not 17 <= number <= 22) for number, top in enumerate(rows)]
    video = write_run(folder / "<b>a.avi", frames, rows)
    cues = video.with_suffix(".SRT")  # DJI's give a date, but no zone
    cues.write_text(cues.read_text().replace("[latitude", "2026-05-04 11:00:07,774,808\n[latitude"))
    (folder / "severity.csv").write_text(f"class,severity,threshold\n{MARKUP},high,0.4\n")
    options = "--model", folder / "model", "--severity", folder / "severity.csv", "--start-chainage", "7+000"
    run("edge-infer", video, "--out", folder / "s", "--line", MARKUP, "--jointed", *options)
    return folder / "s"
