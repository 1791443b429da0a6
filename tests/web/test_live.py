"""The live page, with a network camera whose scene each test chooses."""

import contextlib
import itertools
import re
import sqlite3
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge.core.frame import Frame
from edge.core.result import Result
from edge.core.verdict import FINDING, HEALTHY, Defect, Verdict
from edge.output.live.draw import with_verdicts
from edge.survey.reader import Survey
from engines.picture import Picture
from tests.edge.track import tops, view
from tests.helpers import free_port, serving, wait_until
from tests.web.browsing import PHONE, fits_its_screen

RAIL = "..D..J..S..D.."
GOOD = re.compile("good")


class Scene(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.server.jpegs else 503)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with contextlib.suppress(OSError):
            for jpeg in map(next, iter(lambda: self.server.jpegs, None)):
                header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                self.wfile.write(header + jpeg + b"\r\n")
                time.sleep(0.1)

    def log_message(self, *_):
        pass


class Camera(ThreadingHTTPServer):
    jpegs = None

    def show(self, frames):
        """It plays them once, and then stands at the last, with a sensor's noise."""
        jpegs = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in (*frames, frames[-1] | 1, frames[-1] & 254)]
        self.jpegs = itertools.chain(jpegs, itertools.cycle(jpegs[-2:]))


def sound():
    return view([RAIL.translate(str.maketrans("DJS", "..."))], 0)


def passing():
    return [view([RAIL], top) for top in tops(RAIL, 128)]


@pytest.fixture(scope="module")
def camera():
    with Camera(("127.0.0.1", 0), Scene) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}/video.mjpg"
        yield server
        server.jpegs = None
        server.shutdown()


@pytest.fixture(scope="class")
def inspection(camera, tmp_path_factory):
    camera.show([sound()])
    folder = tmp_path_factory.mktemp("live") / "survey"
    with serving("edge-infer", "--camera", camera.url, "--out", folder, "--listen", 0, "--jointed") as url:
        yield url, folder


class TestWithASurvey:
    @pytest.fixture
    def page(self, new_page, camera, inspection):
        camera.show([sound()])
        opened = new_page(PHONE)
        opened.goto(inspection[0])
        expect(opened.locator("#headline")).to_have_text("Inspecting and saving")
        return opened

    def test_the_answer_the_picture_and_the_focus_share_a_small_screen(self, page):
        expect(page.locator("#focus")).to_have_class(GOOD)
        for width, height in ((320, 568), (568, 320)):
            page.set_viewport_size({"width": width, "height": height})
            for name in ("#headline", "#picture", "#focus", "#exposure"):
                expect(page.locator(name)).to_be_in_viewport(ratio=0.99)
            assert fits_its_screen(page)

    def test_every_saved_finding_is_listed_as_it_now_stands_and_harmless_ones_apart(self, page, camera, inspection):
        def lists_are_the_surveys():
            found = Survey(inspection[1]).findings[::-1]
            return {"joint", "damage"} <= {each.label for each in found} and all(
                [re.findall(r"(\w+)\s*no\. (\d+),.*?(\d+)%", row, re.S)[0] for row in rows.all_inner_texts()]
                == [
                    (each.label, str(each.id), str(int(100 * each.confidence + 0.5)))
                    for each in found
                    if (each.severity == "none") == is_harmless
                ]
                for rows, is_harmless in ((page.locator("#defects tr"), False), (page.locator("#harmless tr"), True))
            )

        camera.show(passing())
        page.tap("#harmless-title")
        wait_until(lists_are_the_surveys)
        expect(page.locator("#harmless")).to_contain_text("no alarm")

    def test_without_a_rail_nothing_is_green(self, page, camera):
        camera.show([np.tile(np.linspace(90, 130, 768).astype(np.uint8)[:, None], 1024)])
        expect(page.locator("#headline")).to_have_text("Not inspecting: no rail")
        expect(page.locator("#advice")).to_contain_text("Point the camera at the rail")
        expect(page.locator("#exposure")).to_contain_text("needs a rail")
        expect(page.locator(".good")).to_have_count(0)

    def test_an_overexposed_rail_is_not_called_blurred(self, page, camera):
        camera.show([cv2.convertScaleAbs(sound(), alpha=12)])
        expect(page.locator("#exposure")).to_contain_text("too bright")
        expect(page.locator("#advice")).to_contain_text("Shorten the exposure, or shade it")
        assert "blur" not in page.inner_text("main")

    def test_frames_that_do_not_overlap_are_no_inspection(self, page, camera):
        camera.show([view(["." * 14], top) for top in (0, 900, 1800, 2700, 3600)] * 10)
        expect(page.locator("#headline")).to_have_text("Saving, with gaps")
        expect(page.locator("#advice")).to_contain_text("Slow down")

    def test_a_survey_that_cannot_grow_is_not_called_saved(self, page, inspection):
        with contextlib.closing(sqlite3.connect(inspection[1] / "survey.db")) as database:
            database.execute("BEGIN IMMEDIATE")
            expect(page.locator("#headline")).to_have_text("Nothing is being saved")
            expect(page.locator("#advice")).to_contain_text("Check its disk")
        expect(page.locator("#headline")).to_have_text("Inspecting and saving")


def test_a_lost_camera_shows_its_remedy_until_it_is_back(page, camera):
    camera.show([sound()])
    with serving("edge-infer", "--camera", camera.url, "--listen", 0, code=1) as url:
        page.goto(url)
        expect(page.locator("#focus")).to_have_class(GOOD)
        camera.jpegs = None
        expect(page.locator("#headline")).to_have_text("Not inspecting: camera lost")
        expect(page.locator("#advice")).to_contain_text("Check the address, the password and the network")
        expect(page.locator(".good")).to_have_count(0)
        camera.show([sound() + 4])
        expect(page.locator("#focus")).to_have_class(GOOD)


def test_it_asks_for_the_token_says_that_nothing_is_saved_and_outlives_a_restart(page, camera):
    command = "edge-infer", "--camera", camera.url, "--listen", free_port(), "--token"
    camera.show([sound()])
    with serving(*command, "first-token") as url:
        assert "token" not in url and page.goto(url).status == 401
        page.keyboard.type("a guess\n")
        expect(page.locator("#refusal")).to_contain_text("not the token")
        page.fill("#token", "first-token")
        page.keyboard.press("Enter")
        expect(page.locator("#headline")).to_have_text("Nothing is being saved")
        expect(page.locator("#advice")).to_contain_text("--out")
        expect(page.locator("#focus")).to_have_class(GOOD)
        camera.show(passing())
        expect(page.locator("#defects")).to_contain_text(re.compile(r"damage\s*frames \d+ to \d+"))
    expect(page.locator("#headline")).to_have_text("No connection")
    expect(page.locator(".good")).to_have_count(0)
    with serving(*command, "second"):
        page.fill("#token", f"{url}?token=second")
        page.click("text=Open")
        expect(page.locator("#headline")).to_have_text("Nothing is being saved")


def test_the_picture_outlines_a_defect_in_red_and_a_harmless_mark_otherwise():
    def square(label, outcome, left):
        outline = (left, 400), (left + 100, 400), (left + 100, 500), (left, 500)
        return Defect(label, 0.9, outcome, {}, 0, (0, 1), (0, 1), outline, 40, 40, 0)

    verdict = Verdict(
        FINDING, "squat", 0.9, None, defects=(square("squat", FINDING, 200), square("dirt", HEALTHY, 900))
    )
    drawn = with_verdicts(Result(Frame("a", 0, Picture(np.zeros((720, 1280), np.uint8)), 0), verdict), 640).astype(int)
    (blue, _, red), (harmless_blue, _, harmless_red) = drawn[250, 125], drawn[250, 475]
    assert red > blue + 100 and harmless_blue > harmless_red > 0 and not drawn[225, 125].any()
