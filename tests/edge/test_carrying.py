"""Sound rail that the frames around a frame have shown is not judged again, and nothing is lost by that."""

import threading
import time
import weakref

import cv2
import numpy as np
import pytest

from edge.core.frame import Frame
from edge.inspector import Inspector
from edge.runtime.pipeline import Pipeline
from engines.picture import Picture
from tests.edge.fastened_track import rendered_track
from tests.edge.track import FPS, HEIGHT, WIDTH, damage, gaps, report, tops, view, write_run
from tests.helpers import json_lines, run

SOUND, STEP = "." * 6, 64


def frames_of(marks, step=STEP):
    return [view([marks], top) for top in tops(marks, step)]


def inspected(folder, frames):
    lines = json_lines(run("edge-infer", write_run(folder / "run.avi", frames), "--json", "--out", folder / "s"))
    return (lines, *report(folder / "s"))


@pytest.fixture(scope="module")
def inspector():
    with Inspector() as opened:
        yield opened


def results_of(inspector, frames, live=False, **fields):
    """`fields` has a list for some of a frame's fields."""
    items = [
        Frame("run", number, Picture(pixels), time.perf_counter(), time_s=number / FPS)._replace(
            **{name: values[number] for name, values in fields.items()}
        )
        for number, pixels in enumerate(frames)
    ]
    return list(Pipeline(inspector, items, threading.Event(), live=live).results())


def test_sound_rail_is_carried_and_a_mark_is_judged_in_every_frame(tmp_path):
    marks = ".....D......"
    lines, findings, stretches, summary = inspected(tmp_path, frames_of(marks))
    carried = [line for line in lines if line["carried"]]
    assert [line["frame"] for line in lines] == list(range(len(tops(marks, STEP)))) and summary["frames"] == len(lines)
    assert len(carried) > len(lines) / 3 and not lines[0]["carried"] and not lines[-1]["carried"]
    assert all(line["outcome"] == "healthy" and line["rails"] and line["tiles"] for line in carried)
    in_view = [line for line, top in zip(lines, tops(marks, STEP)) if top + 50 < 5.5 * 384 < top + HEIGHT - 50]
    assert all(line["defects"] and not line["carried"] for line in in_view)
    assert len(damage(findings)) == len(findings) == 1 and not gaps(stretches)


@pytest.mark.parametrize("fault", ["break", "darkness", "other rail"])
def test_what_shows_in_one_frame_alone_is_judged(inspector, fault):
    frames = frames_of(SOUND)[:16]
    assert results_of(inspector, frames)[10].is_carried
    if fault == "break":
        frames[10][400:430] = 2
    else:
        frames[10] = frames[10] // 30 if fault == "darkness" else view([".D.."], 200)
    result = results_of(inspector, frames)[10]
    assert not result.is_carried and result.verdict.outcome == ("unusable" if fault == "darkness" else "finding")


def test_frames_that_share_too_little_are_all_judged(inspector):
    assert not any(each.is_carried for each in results_of(inspector, frames_of(SOUND, step=HEIGHT // 3)))


def test_one_sleeper_is_not_taken_for_the_next(inspector):
    track = rendered_track(1, ["w-clip"] * 8, width=480)
    assert not any(each.is_carried for each in results_of(inspector, list(track.frames(range(0, 2400, 150), 480))))


@pytest.mark.parametrize("step", [256, HEIGHT + 82])
def test_grinding_marks_that_repeat_prove_no_overlap(tmp_path, step):
    marks = cv2.GaussianBlur(np.random.RandomState(1).normal(0, 1, (30, WIDTH)), (0, 0), sigmaX=8, sigmaY=2)
    gains, sound = 1 + 0.04 * marks / marks.std(), "." * 16
    frames = (view([sound], top) * gains[(top + np.arange(HEIGHT)) % 30] for top in tops(sound, step)[:9])
    lines, _, stretches, _ = inspected(tmp_path, (each.clip(0, 255).astype(np.uint8) for each in frames))
    assert all(line["outcome"] == "healthy" and not line["carried"] for line in lines)
    assert bool(gaps(stretches)) == (step > HEIGHT)


def test_large_frames_do_not_pile_up_before_a_slow_reader(inspector, monkeypatch):
    monkeypatch.setattr(inspector.engine, "workers", 4)
    taken = []

    def frames():
        for number in range(40):
            pixels = np.zeros((2160, 3840), np.uint8)
            taken.append(weakref.ref(pixels))
            yield Frame("run", number, Picture(pixels), time.perf_counter(), time_s=number / FPS)

    results, before = Pipeline(inspector, frames(), threading.Event()).results(), 0
    next(results)
    while before < len(taken):
        before = len(taken)
        time.sleep(0.5)
    assert sum(each() is not None for each in taken) <= 24  # the first, seven that wait, and a group for each worker
    assert [each.frame.number for each in results] == list(range(1, 40))


def test_a_rail_keeps_its_line_while_it_lies_still_and_is_followed_at_once_when_it_moves(inspector):
    tiler, pixels = inspector.tiler(), rendered_track(1, ["w-clip"] * 8, width=480).pixels
    frames = [np.roll(pixels[100 * number :][:480], 6 * (number >= 20), axis=1) for number in range(21)]
    *still, moved = (tiler.view(Picture(each)).rails[0] for each in frames)
    assert len(set(still)) <= len(still) / 2
    assert moved.across - still[-1].across == pytest.approx(6, abs=2)


def test_a_cameras_overtaken_frames_are_carried_or_else_counted_as_dropped(inspector):
    frames = frames_of("....D...")[:29]
    spare = (np.arange(len(frames)) % 4 > 0).tolist()
    results = results_of(inspector, frames, live=True, is_overtaken=spare, is_spare=spare)
    assert sum(1 + each.frame.dropped for each in results) == len(frames)
    assert all(each.is_carried == spare[each.frame.number] for each in results)
    assert any(each.is_carried for each in results)
    assert {each.frame.dropped for each in results if each.verdict.defects} == {3}
