"""Findings from outlined marks, with exact motion."""

import random
import tracemalloc

import numpy as np
import pytest

from edge.core.frame import Frame
from edge.core.result import Result
from edge.core.verdict import FINDING, Verdict
from edge.input.demo import SIDE
from edge.survey.batch import Batch
from edge.survey.evidence import EvidenceGrid
from edge.survey.mark import FramePosition
from edge.survey.odometer import OdometerReading
from edge.survey.severity import rules_for
from edge.vision.tiles import view_of_regions
from engines.picture import Picture, Rect
from tests.edge.outlined import (
    CLASSES,
    MM_PER_PIXEL,
    USUAL_ERRORS,
    Errors,
    Truth,
    erring,
    with_defects,
)
from tests.edge.track import HEIGHT

VIEW = view_of_regions([Rect(0, 0, SIDE, HEIGHT)], 0.95)
PICTURE = Picture(np.zeros((HEIGHT, SIDE), np.uint8))
RULES = rules_for(CLASSES, None)
TILE_MM = SIDE * MM_PER_PIXEL


def marks_of(rows, change, rules=RULES, is_measured=True):
    grid = EvidenceGrid(rules)
    for number, top in enumerate(rows):
        result = change(Result(Frame("run", number, PICTURE, 0.0), Verdict.unusable(""), view=VIEW))
        reading = OdometerReading(1, top / SIDE, moved=1.0, matches=int(is_measured))
        yield from grid.add(result, reading, FramePosition(1, number, number / 30, sequence=number), None)
    yield from grid.settle_all()


def findings_of(*arguments, **options):
    batch = Batch()
    batch.add_marks(mark for mark in marks_of(*arguments, **options) if mark.kind == FINDING)
    return sorted(batch.marks, key=lambda mark: mark.extent.start)


def shown_in(rows, marks_by_frame, others=()):
    def change(result):
        number = result.frame.number
        return with_defects(result, rows[number], marks_by_frame.get(number, others))

    return change


def wandering(chance, end):
    """The rows of a camera that changes its speed, stops for three seconds, and backs up."""
    rows, stop, turn = [0], chance.uniform(0.1, 0.9) * end, chance.uniform(0.5, 0.9) * end
    while rows[-1] < end:
        rows.append(rows[-1] + chance.randint(50, 90))
        if rows[-1] > stop:
            rows, stop = rows + [rows[-1]] * 90, 2 * end
        if rows[-1] > turn:
            rows, turn = rows + list(range(rows[-1], rows[-1] - 1500, -70)), 2 * end
    return rows


def test_a_long_mark_is_not_pictured_by_a_fragment_that_one_frame_showed_whole():
    rows = list(range(0, 3000, 100))
    change = shown_in(rows, {12: [Truth("spalling", 300, 15)]}, [Truth("spalling", 150, 350)])
    (finding,) = findings_of(rows, change)
    assert finding.length_mm == pytest.approx(350, abs=10) and finding.best.frame != 12
    assert finding.picture.cut().size[1] > 1.5 * SIDE


def test_each_mark_is_one_finding_of_its_class_and_size_despite_errors_stops_and_reversing():
    right = total = 0
    for seed in range(12):
        chance = random.Random(seed)
        names = [chance.choice(("damage", "scratch", "squat", "dirt")) for _ in range(5)]
        truth = [
            Truth(name, 200 + 180 * n, chance.uniform(8, 60), chance.uniform(5, 30), chance.uniform(-15, 15))
            for n, name in enumerate(names)
        ]
        rows = wandering(chance, 6000)
        found = findings_of(rows, erring(truth, rows, USUAL_ERRORS, seed))
        for mark in truth:
            there = [each for each in found if abs(each.extent.start * TILE_MM - mark.start) < 70]
            assert there
            sizes = there[0].length_mm, there[0].width_mm, there[0].offset_mm
            is_right = [each.label for each in there] == [mark.label] and sizes == pytest.approx(mark[2:], abs=4)
            right, total = right + is_right, total + 1
    assert right >= 0.95 * total


def test_whole_views_name_a_mark_rather_than_those_that_the_edge_cuts():
    rows = [0, 20, 40, 60, 400, 500]
    cut, whole = Truth("scratch", 145, 30), Truth("dirt", 145, 30)
    assert [each.label for each in findings_of(rows, shown_in(rows, {4: [whole], 5: [whole]}, [cut]))] == ["dirt"]


@pytest.mark.parametrize("step, count", [(60, 0), (300, 1), (700, 1)])
def test_one_sighting_is_a_flicker_when_slow_and_a_finding_at_speed(step, count):
    rows = list(range(0, 4300, step))
    assert len(findings_of(rows, shown_in(rows, {2100 // step: [Truth("damage", 480, 10)]}))) == count


def test_a_long_stop_does_not_outvote_the_frames_on_the_way_there():
    rows, mark = [0, 100, 200, 300, *[400] * 50], [Truth("damage", 100, 10)]
    assert len(findings_of(rows, shown_in(rows, dict.fromkeys(range(4), mark)))) == 1


def test_a_miss_does_not_count_where_the_motion_was_not_measured_or_the_rail_was_dark():
    rows, gap = list(range(0, 1500, 60)), [Truth("joint", 200, 5, 70)]
    assert not findings_of(rows, shown_in(rows, {10: gap}))
    assert len(findings_of(rows, shown_in(rows, {10: gap}), is_measured=False)) == 1

    def dark(result):
        return with_defects(result, rows[result.frame.number], gap * (result.frame.number == 10), dark=True)

    assert [each.label for each in findings_of(rows, dark)] == ["joint"]


@pytest.mark.parametrize("others", [[], [Truth("dirt", 200, 8, 70)], [Truth("flaking", 0, 600, 70)]])
def test_a_fracture_in_one_frame_is_never_outvoted_or_merged_away(others):
    rows = list(range(0, 2400, 60))
    found = findings_of(rows, shown_in(rows, {10: [Truth("fracture", 200, 8, 70)]}, others))
    assert [each.length_mm for each in found if each.label == "fracture"] == [pytest.approx(8)]


@pytest.mark.parametrize("first", [0, 1])
def test_a_mark_that_lies_over_a_gap_neither_hides_nor_widens_it(first):
    rows, both = [0, 50, 100, 150], [Truth("joint", 80, 8, 70), Truth("spalling", 70, 35, 50)]
    found = findings_of(rows, shown_in(rows, {0: [both[first]]}, both))
    assert {each.label: round(each.length_mm) for each in found} == {"joint": 8, "spalling": 35}


@pytest.mark.parametrize("start, kind", [(0, "uncertain"), (100, "finding")])
def test_a_doubtful_gap_along_the_end_of_a_photo_stays_uncertain(start, kind):
    def doubtful(result):
        result = with_defects(result, 0, [Truth("joint", start, 5, 70)])
        tiles, defects = (
            tuple(each._replace(outcome="uncertain") if each.outcome == FINDING else each for each in parts)
            for parts in (result.verdict.tiles, result.verdict.defects)
        )
        return result._replace(verdict=result.verdict._replace(tiles=tiles, defects=defects))

    assert [each.kind for each in marks_of([0], doubtful) if each.kind != "judged"] == [kind]


def test_long_flaking_is_one_finding_and_a_squat_in_it_is_another():
    rows, truth = list(range(0, 30000, 110)), [Truth("flaking", 300, 5000, 30, -10), Truth("squat", 2000, 25, 25)]
    flaking, squat = findings_of(rows, erring(truth, rows, USUAL_ERRORS))
    assert (flaking.label, squat.label) == ("flaking", "squat")
    assert (flaking.length_mm, squat.length_mm) == pytest.approx((5000, 25), abs=5)


def test_a_long_mark_that_turns_into_another_defect_is_two_findings():
    rows, truth = list(range(0, 22000, 110)), [Truth("flaking", 200, 2000), Truth("crack", 2200, 2000)]
    found = findings_of(rows, erring(truth, rows, Errors()))
    assert [each.label for each in found] == ["flaking", "crack"]
    assert [each.length_mm for each in found] == pytest.approx([2000, 2000], abs=200)


def test_an_endless_mark_needs_no_more_memory_as_it_goes_on():
    rows, used = range(0, 200 * 1400, 200), []
    tracemalloc.start()
    for mark in marks_of(rows, erring([Truth("flaking", 0, 1e6)], rows, Errors())):
        used += [tracemalloc.get_traced_memory()[0]] if mark.kind == FINDING else []
    tracemalloc.stop()
    assert max(used[len(used) // 2 :]) < 1.1 * max(used[: len(used) // 2])


def test_marks_of_one_class_a_few_centimetres_apart_are_one_finding():
    rows = list(range(0, 4000, 150))
    truth = [Truth("spalling", at, 8, 10, offset) for at, offset in ((200, -20), (230, 0), (290, 15), (500, 0))]
    found = findings_of(rows, erring(truth, rows, Errors()))
    assert [(each.length_mm, each.width_mm) for each in found] == [pytest.approx((98, 45)), pytest.approx((8, 10))]


def test_a_tile_that_alarms_with_no_mark_in_it_is_a_finding():
    rows = list(range(0, 2400, 150))
    marked = shown_in(rows, {}, [Truth("damage", 250, 10)])

    def without_outlines(result):
        result = marked(result)
        return result._replace(verdict=result.verdict._replace(defects=()))

    assert [(each.label, each.length_mm) for each in findings_of(rows, without_outlines)] == [("damage", None)]


def test_a_mark_that_a_raised_threshold_holds_back_is_uncertain():
    rows, rules = list(range(0, 2400, 150)), {**RULES, "damage": RULES["damage"]._replace(threshold=0.9)}
    marks = marks_of(rows, shown_in(rows, {}, [Truth("damage", 250, 10)]), rules)
    assert [(each.kind, each.reason) for each in marks if each.kind != "judged"] == [("uncertain", "low confidence")]
