"""The finder and the odometer on real cameras. benchmarks/rails.py scores every picture."""

import cv2
import pytest

from benchmarks.rails import NO_RAIL, score_cameras
from tests.edge.track import gaps, survey
from tests.helpers import ffmpeg, json_lines, run, shared


def test_rails_are_found_on_other_cameras_however_the_picture_is_turned(tmp_path):
    scores = score_cameras(shared("."), tmp_path, every=4)
    for camera, changes in scores.items():
        with_rails = [score for change, score in changes.items() if change != NO_RAIL]
        right, pictures = (sum(score[key] for score in with_rails) for key in ("right", "pictures"))
        assert right >= (0.98 if camera == "trolley" else 0.75) * pictures, (camera, changes)
        assert not any(score["judged_off_the_rail"] for score in with_rails), (camera, changes)
    # A base plate or a slab still passes for a rail in a few crops. The benchmark holds these to none.
    without = [changes[NO_RAIL] for changes in scores.values()]
    assert sum(score["right"] for score in without) >= 0.93 * sum(score["pictures"] for score in without)
    assert scores["trolley"][NO_RAIL]["right"] == scores["trolley"][NO_RAIL]["pictures"]


def test_both_rails_are_listed_from_a_drone_and_judged_only_for_breaks_and_obstacles():
    (line,) = json_lines(run("edge-infer", shared("data/other-cameras/drone/23.jpg"), "--json"))
    tops = [rail["points"][0][0] for rail in line["rails"]]
    assert line["tiles"] and {"squat", "crack"} <= set(line["not_looked_for"])
    assert not {"fracture", "joint", "anomaly"} & set(line["not_looked_for"])
    assert all(any(abs(top - wanted) < 20 for top in tops) for wanted in (2702, 3057))


def test_close_ups_and_strips_from_every_camera_are_judged_whole():
    for line in json_lines(run("edge-infer", shared("data/rail-tiles/val"), "--json")):
        assert [(tile["width"], tile["height"]) for tile in line["tiles"]] == [(384, 384)], line["source"]
    strips = json_lines(run("edge-infer", shared("data/strips/wide"), shared("data/strips/narrow"), "--json"))
    assert all(len(line["rails"]) == 1 for line in strips)


def test_lit_slab_track_is_not_taken_for_one_wide_head(tmp_path):
    slab = cv2.imread(str(shared("data/other-cameras/sleepers-a/18.jpg")))
    cv2.imwrite(str(tmp_path / "beside.png"), slab[:, :389])
    cv2.imwrite(str(tmp_path / "other-side.png"), slab[:, 485:])
    assert [line["reason"] for line in json_lines(run("edge-infer", tmp_path, "--json"))] == ["no rail"] * 2


@pytest.mark.parametrize("name", ["roadline.jpg", "pipe.jpg"])
def test_a_road_line_or_a_pipe_is_no_rail(name):
    assert json_lines(run("edge-infer", shared("cases/coverage") / name, "--json"))[0]["reason"] == "no rail"


@pytest.mark.parametrize("number, pixels_a_frame", [(66, 197), (78, 81), (84, 209)])
def test_a_trolleys_clip_is_followed_as_one_rail_for_its_length(tmp_path, number, pixels_a_frame):
    """The shifts are model-labelled, from marks on the head in neighbouring frames. The head is 168 pixels wide."""
    frames = shared("data/trolley") / "*" / "*" / f"run{number}_*.jpg"
    ffmpeg("-framerate", 30, "-pattern_type", "glob", "-i", frames, "-pix_fmt", "yuv420p", tmp_path / "a.mp4")
    findings, stretches, summary = survey(tmp_path / "s", tmp_path / "a.mp4", "--rail", "left")
    assert gaps(stretches) == [] and {row["rail"] for row in findings + stretches} == {"left"}
    assert summary["length_m"] == pytest.approx((summary["frames"] - 1) * pixels_a_frame * 0.07 / 168, rel=0.15)
