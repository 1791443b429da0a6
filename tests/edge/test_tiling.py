import cv2
import numpy as np
import pytest

from edge.input.demo import render_tile
from edge.model.manifest import Tiling
from edge.vision.motion import shift_between, texture_of
from edge.vision.tiler import Tiler
from engines.picture import Picture, Rect
from engines.preprocess import cut_tiles
from tests.edge.track import HEIGHT, view
from tests.helpers import json_lines, run, shared

RAIL = "..D....."


def tiled(pixels, rois=()):
    return Tiler(Tiling("rail", 384), rois, narrowest=96).view(Picture(np.ascontiguousarray(pixels)))


@pytest.mark.parametrize("sway", [-300, 0, 211])
@pytest.mark.parametrize("turned", [False, True])
def test_tiles_overlap_along_the_rail_wherever_it_lies(sway, turned):
    frame = view([RAIL], 0, sway)
    found = tiled(frame.T if turned else frame)
    (rail,) = found.rails
    assert found.turned == turned and found.across(rail) == pytest.approx(512 + sway, abs=8)
    assert [found.span(rect) for rect in rail.tiles] == [(0, 384), (192, 384), (384, 384)]


def test_a_rail_across_the_picture_gets_the_same_verdicts(inspector):
    frame = view([RAIL], 576)
    down, across = inspector.inspect(frame), inspector.inspect(frame.T)
    assert down.label == "damage"
    assert [tile.probabilities for tile in down.tiles] == [tile.probabilities for tile in across.tiles]


@pytest.mark.parametrize("zoom", [0.4, 2.5])
def test_tiles_follow_the_rails_size(inspector, zoom):
    frame = cv2.resize(view([RAIL], 576), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    verdict = inspector.inspect(frame)
    assert verdict.tiles[0].rect.width == pytest.approx(384 * zoom, rel=0.1) and verdict.label == "damage"


def test_a_leaning_rail_stays_in_its_tiles():
    frame = cv2.warpAffine(view([RAIL], 0), np.array([[1, 0.15, 0], [0, 1, 0]]), (1024, HEIGHT), borderValue=2)
    centres = [rect.x + 192 for rect in tiled(frame).rails[0].tiles]
    assert centres == pytest.approx([512 + 0.15 * row for row in (192, 384, 576)], abs=10)


def test_rails_are_found_on_ballast_between_sleepers():
    random = np.random.RandomState(0)
    frame = cv2.resize(random.randint(30, 150, (90, 160)).astype(np.uint8), (1920, 1080))
    frame[np.arange(1080) % 300 < 110] += 45
    for left in (400, 1400):
        frame[:, left - 30 : left + 150] = 45
        frame[:, left : left + 120] = 200
    found = tiled(frame)
    assert not found.turned and [found.across(rail) for rail in found.rails] == pytest.approx([460, 1460], abs=6)


def test_each_rail_keeps_its_number_when_the_other_goes():
    tiler, both = Tiler(Tiling("rail", 384)), view([RAIL, RAIL], 0)
    right_only = both.copy()
    right_only[:, :512] = 2
    numbers = [[rail.number for rail in tiler.view(Picture(f)).rails] for f in (both, right_only, both)]
    assert numbers == [[0, 1], [1], [0, 1]]


@pytest.mark.parametrize("side", [224, 384, 768])
def test_a_picture_that_is_a_tile_stays_one(side):
    assert tiled(cv2.resize(render_tile("joint", 0), (side, side))).rails[0].tiles == (Rect(0, 0, side, side),)


def test_a_short_piece_of_rail_is_told_from_a_strip_of_it():
    piece, strip = tiled(view([RAIL], 0)[:480]), tiled(view([RAIL], 0)[:, 320:704].T)
    assert not piece.turned and piece.across(piece.rails[0]) == pytest.approx(512, abs=8)
    assert strip.turned and [rect.x for rect in strip.rails[0].tiles] == [0, 192, 384]


def test_what_gives_no_tile_says_why():
    assert tiled(np.random.RandomState(0).randint(80, 160, (720, 1280)).astype(np.uint8)).problem == "no rail"
    assert (
        tiled(np.pad(cv2.resize(view([RAIL], 0), (128, 720)), ((0, 0), (500, 652)), "edge")).problem
        == "rail too narrow"
    )


def test_a_long_region_is_tiled_and_a_square_one_is_not():
    rails = tiled(np.zeros((800, 800), np.uint8), [Rect(10, 0, 200, 500), Rect(300, 5, 200, 220)]).rails
    assert [[rect.y for rect in rail.tiles] for rail in rails] == [[0, 100, 200, 300], [5]]


@pytest.mark.parametrize("step", [0, 7, 64, -301, 512, 640, 900])
def test_motion_is_measured_to_a_few_pixels_or_not_at_all(inspector, step):
    def texture(top, sway):
        picture = Picture(view([RAIL], top, sway))
        found = tiled(picture.pixels)
        return texture_of(found, cut_tiles(picture, found.rails[0].tiles, inspector.bundle.manifest.input))

    shift = shift_between(texture(1200, 0), texture(1200 + step, 13))
    assert shift is None if step > HEIGHT else shift * HEIGHT == pytest.approx(step, abs=2)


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
