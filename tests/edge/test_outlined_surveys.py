"""Surveys of a video whose frames have outlined marks."""

import csv
import json

import cv2
import numpy as np
import pytest

from tests.edge.outlined import (
    USUAL_ERRORS,
    Truth,
    erring,
    survey_with,
    with_defects,
)
from tests.edge.track import tops, view, write_run
from tests.helpers import run

RAIL = "...D" + "." * 20
TRUTH = [Truth("damage", 265, 8, 22), Truth("crack", 450, 750, 3, 12), Truth("scratch", 1400, 40, 6, -15)]
FORWARD = tops(RAIL, 128)
ROWS = FORWARD[:9] + [FORWARD[9]] * 65 + FORWARD[10:36] + FORWARD[36:26:-1] + FORWARD[26:]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("outlined") / "run.avi", (view([RAIL], top) for top in ROWS), ROWS)


def sizes(survey):
    return [(each.label, each.severity, round(each.length_mm, -1), each.width_mm) for each in survey.findings]


EXPECTED = [("damage", "high", 10, 22), ("crack", "critical", 750, 3), ("scratch", "medium", 40, 6)]


def test_a_survey_gives_sizes_in_every_export_and_a_picture_around_the_mark(recording, tmp_path, monkeypatch):
    survey = survey_with(
        monkeypatch, erring(TRUTH, ROWS, USUAL_ERRORS._replace(jitter_mm=0)), recording, tmp_path / "s"
    )
    assert sizes(survey) == EXPECTED and survey.coverage.not_inspected_m == survey.coverage.uncertain_m == 0
    dent = survey.findings[0]
    pixels = cv2.imread(str(survey.folder / dent.picture), cv2.IMREAD_GRAYSCALE)
    rows = np.nonzero(pixels[:, 170:214].mean(axis=1) < 0.5 * np.median(pixels[:, 170:214]))[0]
    outline = np.array([point.split(",") for point in dent.outline.split()], float)
    assert (rows.mean() / len(pixels), *outline.mean(axis=0)) == pytest.approx((0.5, 0.5, 0.5), abs=0.03)
    assert np.ptp(outline[:, 1]) * len(pixels) == pytest.approx(len(rows), rel=0.2)
    files = {kind: tmp_path / kind for kind in ("csv", "geojson", "kml")}
    run("edge-report", survey.folder, *(f"--{kind}={path}" for kind, path in files.items()))
    row = next(csv.DictReader(files["csv"].read_text().splitlines()))
    feature = json.loads(files["geojson"].read_text())["features"][0]["properties"]
    assert float(row["length_mm"]) == feature["length_mm"] == dent.length_mm and row["width_mm"] == "22.0"
    assert f'<Data name="length_mm"><value>{dent.length_mm}<' in files["kml"].read_text()


def test_a_survey_that_is_resumed_again_and_again_has_the_same_findings(recording, tmp_path, monkeypatch):
    change = erring(TRUTH, ROWS, USUAL_ERRORS._replace(jitter_mm=0))
    for frames in (7, 75, 30, 25):
        assert survey_with(monkeypatch, change, recording, tmp_path / "s", frames=frames).state == "cut short"
    survey = survey_with(monkeypatch, change, recording, tmp_path / "s")
    assert sizes(survey) == EXPECTED and survey.state == "complete" and not survey.stretches


def test_a_photo_is_enough_and_a_gap_counts_even_if_every_tile_is_dark(tmp_path, monkeypatch):
    cv2.imwrite(str(tmp_path / "a.png"), view([RAIL], 0))

    def change(result):
        return with_defects(result, 0, [Truth("fracture", 20, 100, 70)], dark=True)

    survey = survey_with(monkeypatch, change, tmp_path / "a.png", tmp_path / "s")
    assert sizes(survey) == [("fracture", "critical", 100, 70)] and {each.reason for each in survey.stretches} == {
        "dark"
    }
