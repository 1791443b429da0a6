import json

import numpy as np
import pytest

from edge.survey.reader import Survey
from tests.edge.track import tops, view, write_run
from tests.helpers import errors, run

BEFORE = "..D..D....D...D....D..D.....D..."  # evenly spaced defects would fit more than one offset


def survey(folder, marks, rows, *options, error_px=0, dark=()):
    frames = [view([marks], top) * np.uint8(top not in dark) for top in rows]
    run(
        "edge-infer",
        write_run(folder.with_suffix(".avi"), frames, [top + error_px for top in rows]),
        "--out",
        folder,
        *options,
    )
    return folder


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return survey(tmp_path_factory.mktemp("old") / "old", BEFORE, tops(BEFORE, 256), "--track", "up")


def changes(new, old):
    comparison = json.loads(run("edge-report", new, "--compare", old, "--json").stdout)["comparison"]
    return [(row["change"], row["old_id"]) for row in comparison["findings"] if row["class"] == "damage"]


@pytest.mark.parametrize("way, error_m", [(1, 0), (-1, 5), (1, -5)])
def test_each_kind_of_change_in_either_direction_and_with_a_wrong_position(old, tmp_path, way, error_m):
    marks = BEFORE[:14] + "." + BEFORE[15:]
    rows = tops(marks, 256)[:-8][::way]
    found = changes(survey(tmp_path / "new", marks, rows, error_px=error_m * 500), old)
    still = [("still present", number) for number in (1, 2, 3, 5, 6)]
    assert sorted(found) == [("not found again", 4), ("not re-inspected", 7), *still]
    assert changes(old, tmp_path / "new").count(("new", None)) == 2


def test_what_lay_in_a_gap_was_not_inspected_again(old, tmp_path):
    rows = tops(BEFORE, 256)
    found = changes(survey(tmp_path / "new", BEFORE, rows, dark=rows[18:24]), old)
    assert [each for each in found if each[0] != "still present"] == [("not re-inspected", 4)]


@pytest.mark.parametrize("options, error_m", [(["--track", "down"], 0), ([], 300)])
def test_different_tracks_are_refused(old, tmp_path, options, error_m):
    new = survey(tmp_path / "new", BEFORE, tops(BEFORE, 256)[:5], *options, error_px=error_m * 500)
    assert "different tracks" in errors(run("edge-report", new, "--compare", old, code=1))[0]


def test_a_changed_model_is_flagged(old, tmp_path, bundle_copy):
    manifest = json.loads((bundle_copy / "manifest.json").read_text())
    manifest["thresholds"]["alarm"] = 0.4
    (bundle_copy / "manifest.json").write_text(json.dumps(manifest))
    new = survey(tmp_path / "new", BEFORE, tops(BEFORE, 256)[:5], "--model", bundle_copy)
    assert "model has changed" in run("edge-report", new, "--compare", old, "--changes", tmp_path / "c.csv").stdout
    assert (tmp_path / "c.csv").read_text().startswith("change,class,")


def with_subtitles_changed(folder, change):
    rows = tops(BEFORE, 64)
    video = write_run(folder.with_suffix(".avi"), [view([BEFORE], top) for top in rows], rows)
    cues = video.with_suffix(".SRT").read_text().split("\n\n")
    video.with_suffix(".SRT").write_text("\n\n".join(change(number, cue) for number, cue in enumerate(cues)))
    run("edge-infer", video, "--out", folder)
    return folder


def test_what_was_passed_without_a_position_was_not_inspected_again(old, tmp_path):
    new = with_subtitles_changed(tmp_path / "new", lambda n, cue: cue.partition("[")[0] if 70 < n < 110 else cue)
    assert {change for change, _ in changes(new, old)} == {"still present", "new", "not re-inspected"}


def test_a_glitch_in_the_position_is_no_inspected_track(tmp_path):
    new = with_subtitles_changed(tmp_path / "s", lambda n, cue: cue.replace("11.0]", "11,002]") if 50 < n < 80 else cue)
    assert max(place.longitude for place in Survey(new).trail) == pytest.approx(11.002)
    assert Survey(new).coverage.inspected_m == pytest.approx(23, abs=1)


def compared(new, old, *options):
    return json.loads(run("edge-report", new, "--compare", old, "--json", *options).stdout)["comparison"]


def test_a_new_defect_near_a_repaired_one_is_new(old, tmp_path):
    marks = BEFORE[:14] + "." + BEFORE[15:24] + "D" + BEFORE[25:]  # 7.7 m from the repaired one
    comparison = compared(survey(tmp_path / "new", marks, tops(marks, 256), error_px=1000), old)
    assert comparison["counts"] == {"new": 1, "still present": 6, "not found again": 1, "not re-inspected": 0}
    pairs = [row for row in comparison["findings"] if row["change"] == "still present"]
    assert [row["apart_m"] for row in pairs] == pytest.approx([2.0] * 6, abs=0.6) and comparison["tolerance_m"] == 1.5
    assert [row["remark"] for row in pairs] == [None] * 6


def test_a_lone_pair_shows_its_distance_and_its_doubt(tmp_path):
    before, after = "..D...........", "...........D.."
    old, new = (survey(tmp_path / name, marks, tops(marks, 256)) for name, marks in (("old", before), ("new", after)))
    (row,) = compared(new, old, "--html", tmp_path / "r.html")["findings"]
    assert row["apart_m"] == pytest.approx(6.9, abs=0.6)
    assert "may be another defect" in row["remark"] and "pictures differ" in row["remark"]
    assert row["remark"] in (tmp_path / "r.html").read_text("utf-8")
    assert "1 may be paired wrongly" in run("edge-report", new, "--compare", old).stdout


def test_what_is_new_against_a_survey_that_saw_nothing_says_so_everywhere(old, tmp_path):
    rows = tops(BEFORE, 256)
    black = survey(tmp_path / "black", BEFORE, rows, dark=rows)
    comparison = compared(old, black, "--html", tmp_path / "r.html")
    assert comparison["counts"]["new"] == comparison["new_where_not_seen_before"] == 7
    assert comparison["old_coverage"]["inspected_m"] == 0
    note = "For 7 of the new findings, the old survey may not have seen this spot"
    assert (
        note in (tmp_path / "r.html").read_text("utf-8") and note in run("edge-report", old, "--compare", black).stdout
    )
