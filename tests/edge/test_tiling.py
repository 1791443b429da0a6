"""Where tiles are laid, and how motion is measured from them."""

import cv2
import numpy as np
import pytest

from edge.input.demo import render_tile
from edge.vision.motion import shift_between, texture_of
from engines.picture import Picture, Rect
from engines.preprocess import cut_tiles
from tests.edge.track import HEIGHT, outdoors, turned_by, view
from tests.helpers import json_lines, run, shared

RAIL = "..D....."


@pytest.fixture
def tiled(inspector):
    return lambda pixels, rois=(): inspector.tiler(rois).view(Picture(np.ascontiguousarray(pixels)))


@pytest.mark.parametrize("sway", [-300, 0, 211])
@pytest.mark.parametrize("turned", [False, True])
def test_tiles_overlap_along_the_rail_wherever_it_lies(tiled, sway, turned):
    frame = view([RAIL], 0, sway)
    found = tiled(frame.T if turned else frame)
    (rail,) = found.rails
    assert found.turned == turned and rail.starts == pytest.approx([0, 0.5, 1], abs=0.01)
    assert [tile.centre[turned] for tile in rail.tiles] == pytest.approx([512 + sway] * 3, abs=12)
    assert [(tile.box[not turned], tile.length) for tile in rail.tiles] == [(0, 384), (192, 384), (384, 384)]


def test_a_rail_across_the_picture_gets_the_same_verdicts(inspector):
    frame = view([RAIL], 576)
    down, across = inspector.inspect(frame), inspector.inspect(frame.T)
    assert down.label == "damage" and [tile.label for tile in down.tiles] == [tile.label for tile in across.tiles]
    by_region = inspector.inspect(frame, [(320, 0, 384, 768)]), inspector.inspect(frame.T, [(0, 320, 768, 384)])
    assert [tile.probabilities for tile in by_region[0].tiles] == [tile.probabilities for tile in by_region[1].tiles]


@pytest.mark.parametrize("degrees", [8, 45, 110, 250])
def test_a_slanted_rail_is_cut_straight_and_inside_the_picture(inspector, degrees):
    frame, to_frame = turned_by(outdoors(["...D..."], (1100, 1100)).frame(122), degrees, (760, 760))
    verdict = inspector.inspect(frame)
    assert verdict.label == "damage" and {tile.label for tile in verdict.tiles} == {"healthy", "damage"}
    assert all(Picture(frame).holds(tile.rect) for tile in verdict.tiles)
    worst = max(verdict.tiles, key=lambda tile: tile.probabilities["damage"])
    assert np.hypot(*np.subtract(worst.patch.centre, to_frame((550, 550)))) < 70


@pytest.mark.parametrize("zoom", [0.4, 2.5])
def test_tiles_follow_the_rails_size(inspector, zoom):
    frame = cv2.resize(view([RAIL], 576), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    verdict = inspector.inspect(frame)
    assert verdict.tiles[0].patch.breadth == pytest.approx(384 * zoom, rel=0.15) and verdict.label == "damage"


def test_tiles_follow_a_bend_and_shrink_with_distance(tiled):
    def centre(y):
        return 640 + 120 * ((y - 500) / 500) ** 2

    def zoom(y):
        return 0.75 + 0.5 * y / 1000

    y, x = np.mgrid[:1000, :1280].astype(np.float32)
    straight = outdoors(["......."], (1280, 1000)).frame(0)
    frame = cv2.remap(straight, 640 + (x - centre(y)) / zoom(y), y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    tiles = tiled(frame).rails[0].tiles
    assert [tile.centre[0] for tile in tiles] == pytest.approx([centre(tile.centre[1]) for tile in tiles], abs=18)
    assert tiles[-1].breadth / tiles[0].breadth == pytest.approx(1.5, abs=0.25)


@pytest.mark.parametrize("side", [224, 384, 768, 2000])
def test_a_picture_that_is_a_tile_stays_one(tiled, side):
    (tile,) = tiled(cv2.resize(render_tile("joint", 0), (side, side))).patches
    assert tile.box == (0, 0, side, side) and not tile.is_turned


def test_a_small_picture_of_track_is_no_tile(tiled):
    (rail,) = tiled(outdoors(["...."], (384, 384)).frame(0)).rails
    assert rail.tiles[0].centre[0] == pytest.approx(192, abs=10) and rail.tiles[0].breadth < 220


def test_a_short_piece_of_rail_is_told_from_a_strip_of_it(tiled):
    piece, strip = tiled(view([RAIL], 0)[:480]), tiled(view([RAIL], 0)[:, 320:704].T)
    assert not piece.turned and piece.patches[0].centre[0] == pytest.approx(512, abs=12)
    assert strip.turned and [tile.box.x for tile in strip.patches] == [0, 192, 384]


def test_what_gives_no_tile_says_why(tiled, tile_inspector):
    assert tiled(np.random.RandomState(0).randint(80, 160, (720, 1280)).astype(np.uint8)).problem == "no rail"
    small = cv2.resize(outdoors(["......."]).frame(0), None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)
    narrow = tile_inspector.tiler().view(Picture(small))
    assert narrow.problem == "rail too narrow" and len(narrow.found) == 1


@pytest.mark.parametrize("seed", [3, 5])
def test_a_head_that_the_edge_cuts_is_not_judged(inspector, seed):
    verdict = inspector.inspect(outdoors(["......."], seed=seed).frame(0)[:, 600:])
    assert verdict.reason in ("rail at the edge", "no rail") and not verdict.tiles


def test_a_long_region_is_tiled_and_a_square_one_is_not(tiled):
    rails = tiled(np.zeros((800, 800), np.uint8), [Rect(10, 0, 200, 500), Rect(300, 5, 200, 220)]).rails
    assert [[tile.y for tile in rail.tiles] for rail in rails] == [[0, 100, 200, 300], [5]]


def measured_shift(inspector, first, second):
    tiler, textures = inspector.tiler(), []
    for picture in (Picture(first), Picture(second)):
        found = tiler.view(picture)
        textures.append(texture_of(picture, found, cut_tiles(picture, found.patches, inspector.bundle.manifest.input)))
    shift = shift_between(*textures)
    return shift and shift.given(parallax=1.4).share * len(first)


@pytest.mark.parametrize("step", [0, 7, 64, -301, 512, 640, 900])
def test_motion_is_measured_to_a_few_pixels_or_not_at_all(inspector, step):
    shift = measured_shift(inspector, view([RAIL], 1200), view([RAIL], 1200 + step, 13))
    assert shift is None if step > HEIGHT else shift == pytest.approx(step, abs=2)


@pytest.mark.parametrize("step", [0, 40, -150, 400])
def test_the_ground_shows_the_motion_of_a_head_whose_reflections_stand_still(inspector, step):
    track = outdoors(["." * 9])
    first, second = track.frame(300), track.frame(300 + step)
    second[:, 552:728] = first[:, 552:728]
    assert measured_shift(inspector, first, second) == pytest.approx(step, abs=6)


def test_a_polished_head_on_sharp_ground_is_unfamiliar_and_not_blurred(tile_inspector):
    frame = outdoors(["......."], seed=5).frame(0)
    blurred = cv2.blur(frame, (1, 60))
    frame[:, 540:740] = blurred[:, 540:740]
    assert [tile_inspector.inspect(each).reason for each in (frame, blurred)] == ["unfamiliar", "blur"]


def test_full_frames_work_as_photos():
    folder = shared("data/rail-frames")
    lines = json_lines(run("edge-infer", folder / "images/val", "--json"))
    assert len(lines) == 44 and all(len(line["tiles"]) >= 9 for line in lines)
    on_rail = []
    for line in lines:
        boxes = (folder / "labels/val" / line["source"].split("/")[-1]).with_suffix(".txt").read_text().splitlines()
        for _, x, y, *_ in (map(float, box.split()) for box in boxes):
            on_rail.append(
                any(
                    0 <= x * 2048 - t["x"] <= t["width"] and 0 <= y * 2000 - t["y"] <= t["height"]
                    for t in line["tiles"]
                )
            )
    assert np.mean(on_rail) >= 0.98
