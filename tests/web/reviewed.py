"""Surveys for the review page's tests, and ways to work the page."""

import contextlib

import numpy as np
import pytest
from playwright.sync_api import expect

from edge.output.review.app import review_app
from edge.output.settings import Address
from edge.output.web.server import Server
from edge.survey.reader import Survey
from tests.edge.outlined import Errors, Truth, erring, survey_with
from tests.edge.track import tops, view, write_run
from tests.web.browsing import MARKUP

RAIL = "." * 34  # 2.6 m
MARKS = [
    Truth("scratch", 300, 60, 10, -15),
    Truth("damage", 600, 30, 20, 15),
    Truth("damage", 900, 45),
    Truth("scratch", 1200, 20),
    Truth("damage", 2200, 25),
]
DARK = range(40, 50)


def record(folder, marks=MARKS, **options):
    """A survey with outlined marks at known places, positions, chainage from 7+000, and a dark stretch."""
    rows, video = tops(RAIL, 192), folder.with_name("run.avi")
    if not video.exists():
        frames = (view([RAIL], top) * np.uint8(number not in DARK) for number, top in enumerate(rows))
        write_run(video, frames, [top / 10 for top in rows])
    options = {"start_chainage": "7+000", "start_time": "2027-05-04T09:00:00Z", "line": MARKUP, **options}
    survey_with(pytest.MonkeyPatch(), erring(marks, rows, Errors()), video, folder, **options)
    return folder


@contextlib.contextmanager
def served(folder, port=0):
    """In this process, which spares each test the start of a command."""
    with contextlib.closing(Server(review_app(Survey(folder)), Address("127.0.0.1", port), "Review")) as server:
        yield server.url


def ready(page, key):
    """Waits until that item is on screen and may be judged."""
    expect(page.locator("body")).to_have_attribute("data-ready", key)


def press(page, keys, then):
    for key in keys.split():
        page.keyboard.press(key)
    ready(page, then)


def says(page, text):
    expect(page.locator("#message")).to_contain_text(text)


def verdicts(folder):
    items = (item for item in Survey(folder).items if item["review"] != "unreviewed")
    return {f"{item['kind']}-{item['number']}": item["reviewed_class"] for item in items}


def on_strip(page, place, down=0.5):
    """Returns the point on the screen of a place on the strip."""
    page.wait_for_function("() => strip.content && !strip.isAsking && !strip.isDrawDue && !strip.loading")
    script = """([place, down]) => {
        const { x, y } = strip.canvas.getBoundingClientRect();
        return [x + strip.view.x(place), y + strip.view.y(0, down)];
    }"""
    return page.evaluate(script, [place, down])


def touch(page, *fingers):
    """Moves each finger from its first point to its second."""
    session = page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0), *(("touchMove", step / 4) for step in range(1, 5))):
        points = [np.add(start, share * np.subtract(end, start)).tolist() for start, end in fingers]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]})
    page.wait_for_timeout(150)  # the next tap after a fling would only stop that
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@contextlib.contextmanager
def held_back(page, pattern):
    """Requests that match get no answer until the block ends."""
    held = []
    page.route(pattern, lambda route: held.append(route) if held is not None else route.fallback())
    yield held
    waiting, held = held, None
    for route in waiting:
        route.fallback()
