"""A rail that is too narrow for some classes is not plainly inspected."""

import json

import cv2
import pytest

from tests.edge.outlined import MM_PER_PIXEL, Truth, survey_with, with_defects
from tests.edge.track import metres, tops, view, write_run
from tests.helpers import run

RAIL = "." * 22
ROWS = tops(RAIL, 256)


def narrow_in(frames, marks=()):
    def change(result):
        number = result.frame.number
        result = with_defects(result, ROWS[number], marks)
        skipped = ("scratch", "flaking") if number in frames else ()
        return result._replace(verdict=result.verdict._replace(not_looked_for=skipped))

    return change


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("narrow") / "run.avi", (view([RAIL], top) for top in ROWS), ROWS)


def test_every_output_names_the_stretch_and_its_classes(recording, tmp_path, monkeypatch):
    survey = survey_with(monkeypatch, narrow_in(range(10, 20)), recording, tmp_path / "s")
    only_narrow_m = metres(8 * 256)  # the frames before and after showed the rest
    coverage = survey.coverage
    assert coverage.partly_inspected_m == pytest.approx(only_narrow_m, abs=0.3)
    assert coverage.inspected_m == coverage.track_m
    done = run("edge-report", survey.folder, "--json", *(f"--{each}={tmp_path / each}" for each in ("html", "kml")))
    summary = json.loads(done.stdout)
    (stretch,) = summary["not_looked_for"]
    assert (stretch["classes"], stretch["length_m"]) == (["scratch", "flaking"], coverage.partly_inspected_m)
    assert (stretch["first_frame"], stretch["last_frame"]) == (10, 19)
    assert {"damage", "scratch", "joint"} <= set(summary["looked_for"]) and "healthy" not in summary["looked_for"]
    text = run("edge-report", survey.folder).stdout
    assert "Looked for: " in text and "There is no gap" not in text
    for shown in (text, (tmp_path / "html").read_text("utf-8")):
        assert "of it for only some classes" in shown and "too narrow to look for scratch, flaking" in shown
    assert '<Style id="partly-inspected">' in (tmp_path / "kml").read_text()


def test_a_photo_of_a_narrow_rail_says_so(tmp_path, monkeypatch):
    cv2.imwrite(str(tmp_path / "a.png"), view([RAIL], 0))
    summary = survey_with(monkeypatch, narrow_in([0]), tmp_path / "a.png", tmp_path / "s").summary()
    assert [each["classes"] for each in summary["not_looked_for"]] == [["scratch", "flaking"]]
    assert "In some pictures the rail was too narrow" in summary["warnings"][0]


def test_a_class_that_was_not_looked_for_was_not_inspected_again(recording, tmp_path, monkeypatch):
    marks = [Truth(name, row * MM_PER_PIXEL, 20) for name, row in (("scratch", 3500), ("damage", 4500))]
    old = survey_with(monkeypatch, narrow_in((), marks), recording, tmp_path / "old")
    new = survey_with(monkeypatch, narrow_in(range(len(ROWS))), recording, tmp_path / "new")
    rows = json.loads(run("edge-report", new.folder, "--compare", old.folder, "--json").stdout)["comparison"][
        "findings"
    ]
    assert [(row["class"], row["change"]) for row in rows] == [
        ("scratch", "not re-inspected"),
        ("damage", "not found again"),
    ]
