"""The tests share one browser. Any request that is not for a file or for the test's own server fails the test."""

import contextlib

import pytest
from playwright.sync_api import sync_playwright

from tests.helpers import program
from tests.web.browsing import DESKTOP, QUIET


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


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
