"""The starter runs along a strip, and outlines, names and measures each mark."""

import json

import cv2
import numpy as np
import pytest

from edge.core.view import Rail
from edge.input.demo import render_head, render_tile
from edge.inspector import Inspector
from edge.model.strip.naming import Namer
from edge.model.strip.stretch import stretches
from edge.model.strip_map.layout import SPOT
from edge.model.strip_map.pooling import Blob
from engines.base import MAX_TILES, Cut
from engines.patch import Patch
from engines.picture import Picture, Rect
from tests.helpers import run, shared

SOUND = render_head([""] * 4, 40)
PX_A_MM = 384 * 0.95 / 70
ROWS, COLUMNS = np.ogrid[: len(SOUND), :384]
SURFACE = {"damage", "scratch", "squat", "spalling", "shelling", "flaking", "crack"}


def darkened(inside, picture=SOUND):
    return np.where(inside, picture // 12, picture).astype(np.uint8)


def gap(mm, slant=0.0, row=800):
    return darkened(np.abs(ROWS - row - slant * (COLUMNS - 192)) < mm * PX_A_MM / 2)


def pit(x, y, across_mm, along_mm):
    return darkened(np.hypot((COLUMNS - x) / across_mm, (ROWS - y) / along_mm) < PX_A_MM / 2)


def shrunk(picture, head_px):
    return cv2.resize(picture, None, fx=head_px / 365, fy=head_px / 365, interpolation=cv2.INTER_AREA)


def judged(inspector, picture):
    return inspector.inspect(picture, [(0, 0, picture.shape[1], len(picture))])


def test_sound_rail_has_no_defect(inspector):
    verdict = inspector.inspect(SOUND)
    assert (verdict.outcome, verdict.defects, verdict.not_looked_for) == ("healthy", (), ())


@pytest.mark.parametrize("seed", range(8))
def test_a_mark_has_one_outline_with_its_size_and_place(inspector, seed):
    random = np.random.RandomState(seed)
    x, y, (across, along) = random.uniform(130, 250), random.uniform(150, 1400), random.uniform(12, 22, 2)
    verdict = inspector.inspect(pit(x, y, across, along))
    (defect,) = verdict.defects
    assert defect.outcome == "finding" and defect.label == verdict.label
    assert np.array(Patch.of(defect.rect).centre) == pytest.approx((x, y), abs=16)
    assert (defect.width_mm, defect.length_mm) == pytest.approx((across, along), abs=7)
    assert defect.offset_mm == pytest.approx((x - 192) / PX_A_MM, abs=3)
    for tile in verdict.tiles:
        distance = abs(tile.patch.centre[1] - y)
        assert tile.outcome == "finding" or distance > 192
        assert tile.outcome == "healthy" or distance < 192 + along * PX_A_MM


def test_an_outline_turns_with_its_picture(inspector):
    picture = pit(150, 500, 15, 20)
    (upright,), (turned,) = (inspector.inspect(each).defects for each in (picture, picture.T))
    x, y, width, height = upright.rect
    assert turned.rect == pytest.approx((y, x, height, width), abs=2)
    assert turned.length_mm == pytest.approx(upright.length_mm, abs=0.5)


@pytest.mark.parametrize(
    "picture, label",
    [(gap(5), "joint"), (gap(10), "joint"), (gap(6, 0.6), "fracture"), (gap(40), "fracture"), (gap(100), "fracture")],
)
def test_a_gap_alarms_and_only_a_clean_narrow_one_can_be_a_joint(inspector, picture, label):
    verdict = inspector.inspect(picture)
    assert (verdict.outcome, verdict.label) == ("finding", label)
    assert any(each.label == label and each.rect.y < 800 < each.rect.y + each.rect.height for each in verdict.defects)
    with Inspector(jointed=True) as jointed:
        assert jointed.inspect(picture).outcome == ("healthy" if label == "joint" else "finding")


def test_a_real_joint_has_one_outline(inspector):
    verdict = inspector.inspect(cv2.imread(str(shared("data/other-cameras/car/00.jpg"))))
    assert sum(each.label == "joint" for each in verdict.defects) <= 1 and verdict.outcome == "finding"


@pytest.mark.parametrize("subcells, label", [(3, "anomaly"), (20, "joint")])
def test_a_narrow_mark_is_no_joint_whatever_the_votes(inspector, subcells, label):
    manifest, inside = inspector.bundle.manifest, np.ones((10, subcells), bool)
    votes = [float(name == "joint") for name in manifest.class_names]
    assert Namer(manifest).of_mark(Blob(SPOT, 2, 0, inside, inside, np.zeros(0)), votes, 0, 96).label == label


def test_a_black_border_is_no_sure_gap(inspector):
    assert inspector.inspect(darkened(ROWS < 16)).outcome != "finding"


def test_a_stone_on_the_head_is_an_anomaly(inspector):
    picture, stone = SOUND.copy(), np.zeros_like(SOUND)
    cv2.fillConvexPoly(stone, np.array([(90, 700), (200, 640), (310, 720), (280, 860), (130, 850)]), 1)
    picture[stone > 0] = np.random.RandomState(0).normal(170, 25, stone.sum()).clip(0, 255)
    assert [(each.label, each.outcome) for each in inspector.inspect(picture).defects] == [("anomaly", "finding")]


def test_a_long_crack_is_one_defect(inspector):
    wander = np.cumsum(np.random.RandomState(0).normal(0, 1.5, len(SOUND)))[:, None]
    (crack,) = inspector.inspect(darkened(np.abs(COLUMNS - 190 - wander / 2) < 5)).defects
    assert crack.label == "crack" and crack.length_mm > 250


def test_a_narrow_rail_is_judged_for_what_it_can_show(inspector):
    verdict = judged(inspector, shrunk(pit(190, 700, 18, 22), 55))
    assert (verdict.outcome, verdict.not_looked_for) == ("finding", ())
    sound, broken = (judged(inspector, shrunk(each, 20)) for each in (SOUND, gap(30)))
    assert (sound.outcome, set(sound.not_looked_for)) == ("healthy", SURFACE)
    assert (broken.outcome, broken.label) == ("finding", "fracture")
    assert judged(inspector, shrunk(SOUND, 8)).reason == "rail too narrow"


def test_the_terminal_says_what_a_narrow_rail_was_not_judged_for(tmp_path):
    narrow = shrunk(SOUND, 20)
    cv2.imwrite(str(tmp_path / "narrow.png"), narrow)
    done = run("edge-infer", tmp_path / "narrow.png", "--roi", f"0,0,{narrow.shape[1]},{len(narrow)}")
    assert "too narrow to look for damage" in done.stdout


def test_the_json_lists_each_defect(tmp_path):
    cv2.imwrite(str(tmp_path / "pit.png"), pit(190, 700, 18, 18))
    line = json.loads(run("edge-infer", tmp_path / "pit.png", "--json").stdout)
    (defect,) = line["defects"]
    assert defect["x"] < 190 < defect["x"] + defect["width"] and defect["y"] < 700 < defect["y"] + defect["height"]
    assert defect["label"] == line["label"] and len(defect["outline"]) >= 3


def test_a_strip_does_not_depend_on_its_neighbours_in_a_batch(inspector):
    cuts = [Cut(Picture(render_tile(mark, 1)), [Rect(0, 0, 384, 384)]) for mark in ("damage", "joint")]
    cuts.insert(1, Cut(Picture(SOUND), [Rect(0, top, 384, 384) for top in (0, 384, 768)]))
    cuts.append(cuts[0])
    alone = np.concatenate([inspector.engine.extract(*cut).features for cut in cuts])
    np.testing.assert_array_equal(inspector.engine.extract_all(cuts).features, alone)


@pytest.mark.parametrize("seed", range(30))
def test_pieces_lie_end_to_end_over_all_the_tiles(seed):
    random = np.random.RandomState(seed)
    angle, side, step = random.choice([0, random.uniform(0, 6.28)]), random.randint(20, 200), random.uniform(0.3, 0.5)
    direction, starts = np.array([np.sin(angle), np.cos(angle)]), step * np.arange(random.randint(1, 90))
    tiles = [Patch.centred(tuple(10_000 + direction * side * start), tuple(direction), side, side) for start in starts]
    found = stretches(Rail(0, tuple(tiles), tuple(starts), width=0.95 * side), Rect(0, 0, 20_000, 20_000))
    assert [tile for stretch in found for tile in stretch.tiles] == tiles
    for stretch in found:
        assert 1 <= len(stretch.pieces) <= MAX_TILES
        for before, after in zip(stretch.pieces, stretch.pieces[1:]):
            assert before.at(0.5, 1) == pytest.approx(after.at(0.5, 0), abs=1e-6)
        for tile, (top, bottom) in zip(stretch.tiles, stretch.spans):
            assert stretch.in_picture(0.5, top) == pytest.approx(tile.at(0.5, 0), abs=1.5)
            assert stretch.in_picture(0.5, bottom) == pytest.approx(tile.at(0.5, 1), abs=1.5)
