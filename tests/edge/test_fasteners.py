"""The fastener task, on rendered track and on the real frames of one camera."""

import collections
import functools

import cv2
import numpy as np
import pytest

from edge.core.frame import Frame
from edge.core.result import Result
from edge.core.verdict import Verdict
from edge.core.view import Rail, View
from edge.output.report.compare import Comparison
from edge.runtime.fasteners import FastenerTask
from edge.survey.reader import Survey
from engines.picture import Picture
from tests.edge.fastened_track import BURIED, HEAD, KINDS, REMOVED, SHADED, SOUND, Track, matched, rendered_track
from tests.edge.track import report, survey, write_run
from tests.helpers import json_lines, run, shared

HEIGHT, STEP = 480, 130
FAULTS = {(1, "left"): REMOVED, (8, "right"): REMOVED, (9, "right"): REMOVED, (12, "left"): BURIED}
EXPECTED = {SOUND: "sound", REMOVED: "missing", BURIED: "hidden", SHADED: "hidden"}


@functools.lru_cache(maxsize=None)
def track():
    return rendered_track(1, ["w-clip"] * 26, {**FAULTS, (23, "left"): REMOVED}, width=480)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    tops = track().tops(HEIGHT, STEP)
    return write_run(tmp_path_factory.mktemp("fastened") / "track.avi", track().frames(tops, HEIGHT), tops), tops


@pytest.fixture(scope="module")
def surveyed(film, tmp_path_factory):
    folder = tmp_path_factory.mktemp("surveyed") / "survey"
    return folder, json_lines(run("edge-infer", film[0], "--json", "--out", folder))


def counted_on(track, tops=None):
    """Each fastening's row, side and state. The rail's place is given, so that many tracks take little time."""
    task, tops, found = FastenerTask(), tops or track.tops(HEIGHT, STEP), []
    middle = track.pixels.shape[1] / 2
    view = View((Rail(0, points=((middle, 0), (middle, HEIGHT)), width=HEAD),))
    for number, pixels in enumerate(track.frames(tops, HEIGHT)):
        frame = Frame("track", number, Picture(pixels), 0.0, time_s=number / 30)
        found += task.add(Result(frame, Verdict.unusable(""), view=view)).fastenings
    found += task.finish().fastenings
    return [(tops[each.frame.number] + each.patch.centre[1], each.side, each.state) for each in found]


def counts(summary):
    return {key: summary["fasteners"][key] for key in ("inspected", "seen", "unusual", "missing", "hidden")}


def assert_right(track, counted):
    pairs, surplus = matched(track.planted, counted)
    assert not surplus and all(state for _, state in pairs[2:-2])
    assert [(each, state) for each, state in pairs if state not in (EXPECTED[each.state], None)] == []


def test_each_fastening_is_listed_once_with_its_place_and_state(film, surveyed):
    listed = [each for line in surveyed[1] for each in line["fasteners"]]
    assert_right(track(), [(film[1][f["frame"]] + f["y"] + f["height"] / 2, f["side"], f["state"]) for f in listed])
    reasons = [line["fasteners_not_inspected"] for line in surveyed[1]]
    assert reasons[0] == "too few seen to compare" and reasons[len(reasons) * 2 // 3] is None


def test_a_survey_counts_them_and_makes_those_in_a_row_more_severe(film, surveyed, tmp_path):
    findings, _, summary = report(surveyed[0])
    found = [row for row in findings if "fastener" in row["class"]]
    assert [(row["class"], row["severity"], float(row["offset_mm"]) > 0) for row in found] == [
        ("missing fastener", "high", False),
        ("missing fastener", "critical", True),
        ("missing fastener", "critical", True),
        ("missing fastener", "high", False),
    ]
    for row, removed in zip(found, (each for each in track().planted if each.state == REMOVED)):
        assert 0 < removed.row - film[1][int(row["best_frame"])] < HEIGHT and row["latitude"]
        assert min(cv2.imread(str(surveyed[0] / row["picture"])).shape[:2]) > 2 * HEAD
    assert counts(summary) == {"inspected": True, "seen": 51, "unusual": 4, "missing": 4, "hidden": 1}
    assert 0.85 < summary["fasteners"]["inspected_m"] / summary["length_m"] < 0.98  # all but the hidden one
    assert "Fasteners: 51 seen" in run("edge-report", surveyed[0]).stdout


def test_a_resumed_survey_counts_each_once(film, surveyed, tmp_path):
    for frames in (45, 60):
        run("edge-infer", film[0], "--out", tmp_path / "survey", "--frames", frames)
        if Survey(tmp_path / "survey").state == "complete":
            break
        assert frames > 45 or 0 < len(Survey(tmp_path / "survey").fastenings) < 52
    else:
        run("edge-infer", film[0], "--out", tmp_path / "survey")
    resumed, whole = Survey(tmp_path / "survey"), Survey(surveyed[0])
    assert [(each.side, each.state) for each in resumed.fastenings] == [(e.side, e.state) for e in whole.fastenings]
    severities = ([each.severity for each in one.findings if "fastener" in each.label] for one in (resumed, whole))
    assert next(severities) == next(severities)


def test_a_photo_and_a_survey_without_the_task_say_that_fasteners_were_not_inspected(film, tmp_path):
    cv2.imwrite(str(tmp_path / "photo.jpg"), track().pixels[:1000])
    (line,) = json_lines(run("edge-infer", tmp_path / "photo.jpg", "--json", "--out", tmp_path / "photo"))
    assert line["rails"] and line["fasteners"] == [] and line["fasteners_not_inspected"] == "too few seen to compare"
    assert "Fasteners were not inspected" in run("edge-report", tmp_path / "photo").stdout
    findings, _, summary = survey(tmp_path / "off", film[0], "--no-fasteners")
    assert counts(summary) == {"inspected": False, "seen": 0, "unusual": 0, "missing": 0, "hidden": 0}
    assert not any("fastener" in row["class"] for row in findings)


def test_a_missing_one_is_not_found_again_only_where_the_fastenings_were_seen(surveyed, tmp_path):
    later = rendered_track(1, ["w-clip"] * 26, {(23, "left"): BURIED}, width=480)
    tops = later.tops(HEIGHT, STEP)
    run("edge-infer", write_run(tmp_path / "later.avi", later.frames(tops, HEIGHT), tops), "--out", tmp_path / "later")
    rows = Comparison(Survey(tmp_path / "later"), Survey(surveyed[0]), 2.0).rows
    changes = [row.change for row in rows if row.label == "missing fastener"]
    assert changes[1:] == ["not found again", "not found again", "not re-inspected"]


def test_each_camera_has_its_own_counts_and_its_rail(tmp_path):
    recordings = []
    for name, kind in (("near", "w-clip"), ("far", None)):
        own = rendered_track(1, [kind] * 9, {(7, "left"): REMOVED}, width=480)
        tops = own.tops(HEIGHT, STEP)
        recordings += ["--recordings", write_run(tmp_path / f"{name}.avi", own.frames(tops, HEIGHT), tops)]
    printed = run("edge-infer", *recordings, "--rail", "left", "--rail", "right", "--out", tmp_path / "survey").stdout
    assert "camera near: 18 seen" in printed and "camera far: not inspected" in printed
    findings, _, summary = report(tmp_path / "survey")
    assert [(row["camera"], row["rail"]) for row in findings if row["task"] == "fasteners"] == [("near", "left")]
    fasteners = summary["fasteners"]
    assert fasteners["inspected_m"] == 0 and fasteners["cameras"][0]["inspected_m"] > 3


def test_a_camera_that_is_stopped_keeps_the_fastenings_that_were_still_to_be_judged(film, tmp_path):
    run("edge-infer", "--camera", film[0], "--out", tmp_path / "survey", "--frames", len(film[1]) - 12)
    assert "missing" in [each.state for each in Survey(tmp_path / "survey").fastenings]


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_it_learns_any_kind_and_the_kind_that_follows(seed):
    faults = {**FAULTS, (4, "right"): SHADED, (25, "left"): REMOVED, (25, "right"): REMOVED}
    changing = rendered_track(seed, [KINDS[seed]] * 16 + [KINDS[seed - 1]] * 14, faults, width=480)
    assert_right(changing, counted_on(changing))


@pytest.mark.parametrize("way", ("backwards", "stopping", "reversing", "dropping frames"))
def test_the_way_of_travel_changes_no_count(way):
    tops = track().tops(HEIGHT, 70)
    ways = {
        "backwards": tops[::-1],
        "stopping": [0] * 10 + tops[:50] + [tops[50]] * 30 + tops[50:],
        "reversing": tops[:80] + tops[80:60:-1] + tops[60:],
        "dropping frames": tops[:50] + tops[52:],
    }
    assert_right(track(), counted_on(track(), ways[way]))


def test_a_long_run_of_bare_sleepers_is_not_learned_as_a_kind():
    bare = {(number, side): REMOVED for number in range(12, 20) for side in ("left", "right")}
    stripped = rendered_track(2, ["w-clip"] * 26, bare, width=480)
    assert_right(stripped, counted_on(stripped))


def test_buried_sleepers_are_hidden_and_ballast_alone_is_not_counted():
    buried = rendered_track(3, ["e-clip"] * 10 + [None] * 8 + ["e-clip"] * 4, width=480, uneven=0.03)
    assert collections.Counter(state for _, _, state in counted_on(buried)) == {"sound": 28, "hidden": 16}
    ballast = rendered_track(4, [None] * 16, width=480)
    assert counted_on(ballast) == counted_on(Track(np.tile(ballast.pixels[:400], (16, 1)), [])) == []


def test_a_real_missing_clip_is_found_among_real_ones():
    real = cv2.imread(str(shared("data/other-cameras/sleepers-a/18.jpg")), cv2.IMREAD_GRAYSCALE)[:, 137:737]
    lacking, whole = real[227:605], real[605:983]
    pixels = np.concatenate([whole[:: (-1) ** number] if number != 9 else lacking for number in range(14)])
    odd = [(row // 378, side) for row, side, state in counted_on(Track(pixels, [])) if state != "sound"]
    assert odd == [(9, "right")]


def test_real_sleepers_that_lie_the_other_way_round_are_sound():
    real = cv2.imread(str(shared("data/other-cameras/sleepers-a/19.jpg")), cv2.IMREAD_GRAYSCALE)[207:880, 143:743]
    pixels = np.concatenate([real[:: -1 if number in (4, 7) else 1] for number in range(9)])
    assert [state for _, _, state in counted_on(Track(pixels, []))] == ["sound"] * 36
