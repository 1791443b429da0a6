"""What the report and the work list show of outlined marks, of several cameras, and of real track."""

import csv
import re

import cv2
import pytest
from playwright.sync_api import expect

from edge.survey.reader import Survey
from tests.edge.outlined import Errors, Truth, erring, survey_with
from tests.edge.track import tops, view, write_run
from tests.helpers import run, shared
from tests.web.browsing import DESKTOP, PHONE, TABLET, fits_its_screen


def pages_of(survey):
    report, work_list = survey.with_name("report.html"), survey.with_name("jobs.html")
    run("edge-report", survey, "--html", report, "--work-list", work_list)
    return report.as_uri(), work_list.as_uri()


def test_an_outlined_defect_has_its_size_and_its_outline_on_both_pages(page, tmp_path, monkeypatch):
    rows = tops("......", 192)
    video = write_run(tmp_path / "a.avi", [view(["......"], top) for top in rows], rows)
    marks = [Truth("squat", start=200, length=30, width=12, offset=15)]
    (finding,) = survey_with(monkeypatch, erring(marks, rows, Errors()), video, out=tmp_path / "s").findings
    across = [float(corner.split(",")[0]) for corner in finding.outline.split()]
    for address in pages_of(tmp_path / "s"):
        page.goto(address)
        expect(page.locator("main")).to_contain_text("30 \u00d7 12 mm")
        page.set_viewport_size({"width": 1070, "height": 800})  # where the report's rows are tightest
        assert fits_its_screen(page)
        page.locator(".enlarge").click()
        figure = page.locator("#enlarged figure", has_text="Close-up")
        left, right = figure.evaluate(SHARES_OF_THE_OUTLINE)
        assert (left, right) == pytest.approx((min(across), max(across)), abs=0.02) and left > 0.5


SHARES_OF_THE_OUTLINE = """(figure) => {
  const picture = figure.querySelector("img"), box = picture.getBoundingClientRect();
  const width = Math.min(box.width, (box.height * picture.naturalWidth) / picture.naturalHeight);
  const { left, right } = figure.querySelector("polygon").getBoundingClientRect();
  return [left, right].map((x) => (x - box.left - (box.width - width) / 2) / width);
}"""


@pytest.mark.parametrize("has_positions", [True, False], ids=["metres", "seconds"])
def test_two_cameras_share_the_chart_and_not_their_jobs(page, tmp_path, has_positions):
    rail, options = "..D...", []
    rows = tops(rail, 192)
    for name in ("port", "starboard"):
        video = write_run(tmp_path / f"{name}.avi", [view([rail], top) for top in rows], has_positions and rows)
        options += ["--recordings", video]
    run("edge-infer", *options, "--out", tmp_path / "s")
    report, work_list = pages_of(tmp_path / "s")
    page.goto(report)
    first, second = page.evaluate("data.findings.map((each) => each.at)")
    assert first == pytest.approx(second, abs=0.1)
    page.select_option("#camera", "starboard")
    expect(page.locator("#findings tbody tr")).to_contain_text("camera starboard")
    page.goto(work_list)
    expect(page.locator(".job")).to_contain_text(["camera port", "camera starboard"])


def test_a_real_trolley_survey_on_three_screens(new_page, tmp_path):
    photos = sorted(shared("data/trolley/train").glob("*/run78_*.jpg"))[:12]
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (1280, 720))
    for photo in photos:
        writer.write(cv2.imread(str(photo)))
    writer.release()
    run("edge-infer", tmp_path / "a.avi", "--out", tmp_path / "s")
    run("edge-report", tmp_path / "s", "--work-list", tmp_path / "jobs.csv")
    jobs = list(csv.DictReader((tmp_path / "jobs.csv").read_text().splitlines()))
    defects = sorted(each.id for each in Survey(tmp_path / "s").findings if each.severity != "none")
    assert defects and sorted(int(number) for job in jobs for number in job["findings"].split()) == defects
    assert not any(job["map"] or job["from_m"] for job in jobs)  # nothing measured a place
    addresses = pages_of(tmp_path / "s")
    for screen in (DESKTOP, TABLET, PHONE):
        page = new_page(screen)
        for address in addresses:
            page.goto(address)
            assert fits_its_screen(page)
            button = page.locator(".enlarge").first
            button.tap() if screen.get("has_touch") else button.press("Enter")
            expect(page.locator("#enlarged figcaption")).to_contain_text([re.compile("surroundings")])
