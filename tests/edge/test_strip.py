"""The picture of the rail that a survey keeps, and the whole frame of each finding."""

import random
import subprocess
import sys

import cv2
import numpy as np
import pytest

from edge.core.frame import Frame
from edge.core.result import Result
from edge.core.verdict import Verdict
from edge.survey import strip_file
from edge.survey.mark import FramePosition
from edge.survey.odometer import OdometerReading
from edge.survey.reader import Survey
from edge.survey.route import union
from edge.survey.strip import Chunk, StripCutter
from edge.survey.strip_file import STRIP, StripWriter, chunk_pixels, stored_chunks
from edge.survey.whole_frame import frame_jpeg, place_in_frame
from edge.vision.tiles import view_of_regions
from engines.patch import Patch
from engines.picture import Picture, Rect, YuvColour
from engines.resample import straightened
from tests.edge.track import HEIGHT, WIDTH, rail, tops, view, write_run
from tests.helpers import run

RAIL = "..D...D..."


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strip")
    video = write_run(folder / "a.avi", [view([RAIL], top, top // 160 % 3 * 4) for top in tops(RAIL, 160)])
    run("edge-infer", video, "--out", folder / "s")
    return folder / "s"


def joined(survey):
    chunks = sorted(stored_chunks(survey), key=lambda chunk: chunk.start)
    return np.concatenate([chunk_pixels(survey, chunk.id)[:, :, 1] for chunk in chunks])


def likeness(first, second):
    return np.corrcoef([cv2.resize(each, (24, 240), interpolation=cv2.INTER_AREA).ravel() for each in (first, second)])[
        0, 1
    ]


def test_the_strip_is_the_rail_that_passed(recorded):
    strip, truth = joined(recorded), rail(RAIL)[: tops(RAIL, 160)[-1] + HEIGHT]
    margin = round(strip.shape[1] * 0.1)
    along = [each[:, each.shape[1] // 4 : -each.shape[1] // 4] for each in (strip[:, margin:-margin], truth)]
    assert likeness(*along) > 0.85 and 80 < strip.shape[1] < 110


def test_a_finding_keeps_its_whole_frame_and_its_place_in_it(recorded):
    findings = Survey(recorded).findings
    assert len(findings) == 2
    for finding in findings:
        frame, place = (
            cv2.imread(str(recorded / finding.whole_frame), 0),
            place_in_frame(recorded / finding.whole_frame),
        )
        cut = straightened(Picture(frame), Patch(*np.multiply(place[:6], (WIDTH, HEIGHT) * 3)))
        assert frame.shape == (HEIGHT, WIDTH)
        assert likeness(cut.pixels, cv2.imread(str(recorded / finding.picture), 0)) > 0.98


@pytest.mark.parametrize("colour", [YuvColour(), YuvColour("bt709"), YuvColour("bt709", True)])
@pytest.mark.parametrize("size", [(640, 360), (321, 181), (1920, 1080), (2563, 1443)])
def test_a_whole_frame_keeps_its_colours(colour, size):
    width, height = size
    chroma = np.full(((height + 1) // 2, (width + 1) // 2, 2), (100, 170), np.uint8)
    frame = Picture(np.full((height, width), 120, np.uint8), chroma, colour)
    kept = cv2.imdecode(np.frombuffer(frame_jpeg(frame), np.uint8), cv2.IMREAD_COLOR)
    error = kept[50, 50] - frame.bgr(frame.whole)[0, 0].astype(int)
    # BT.709's luma is kept as it is, which makes a strong colour a little lighter or darker.
    assert (
        max(kept.shape) <= 1280 and np.ptp(error) <= 3 and abs(error.mean()) <= (8 if colour.matrix == "bt709" else 2)
    )


def test_the_strip_can_be_thinned_or_left_out(recorded, tmp_path):
    video = recorded.with_name("a.avi")
    run("edge-infer", video, "--out", tmp_path / "thin", "--strip", 3)
    run("edge-infer", video, "--out", tmp_path / "none", "--strip", "off")
    assert np.divide(joined(recorded).shape, joined(tmp_path / "thin").shape) == pytest.approx(3, abs=0.1)
    assert not (tmp_path / "none" / STRIP).exists() and len(Survey(tmp_path / "none").findings) == 2
    assert "0.1 to 10" in run("edge-infer", video, "--out", tmp_path / "bad", "--strip", -1, code=2).stderr


@pytest.mark.parametrize("seed", range(20))
def test_every_row_that_was_in_view_is_cut_once_however_the_camera_moves(seed):
    chance, cutter, chunks, seen, top = random.Random(seed), StripCutter(1.0), [], set(), 20_000
    rows = np.arange(40_000)
    track = np.dstack([rows // 256, rows % 256, rows * 0]).astype(np.uint8).transpose(1, 0, 2).repeat(100, axis=1)
    shown = view_of_regions([Rect(20, 0, 60, 240)], 0.95)
    for number in range(60):
        top += chance.choice([0, 7, 30, 90, 230, -20, -150])
        result = Result(Frame("a", number, Picture(track[top : top + 240]), 0.0), Verdict.unusable(""), view=shown)
        cutter.add(result, OdometerReading(1, top / 60), FramePosition(1, number, number / 30))
        seen.update(range(top + 1, top + 239))
        chunks += cutter.take_chunks() if chance.random() < 0.2 else []
        if chance.random() < 0.1:
            cutter.cut_the_rest()
    cutter.cut_the_rest()
    cut = []
    for chunk in chunks + cutter.take_chunks():
        pixels = np.concatenate(chunk.pieces)[:, 30].astype(int)
        cut += (256 * pixels[:, 0] + pixels[:, 1]).tolist()
        assert cut[-len(pixels) :] == list(range(round(60 * chunk.start), round(60 * chunk.end)))
    assert len(cut) == len(set(cut)) and seen <= set(cut)


KILLED_ON_THE_WAY = """
import os, sys, time, railedge

class Killer(railedge.Sink):
    def add(self, result):
        time.sleep({16: 1.1, 30: 0.5}.get(result.frame.number, 0))  # so that a commit lies between the two
        if result.frame.number == 30:
            os.kill(os.getpid(), 9)

railedge.survey(sys.argv[1], sys.argv[2], sinks=[Killer()])
"""


def test_a_killed_survey_resumes_with_no_hole_in_its_strip(tmp_path):
    video = write_run(tmp_path / "a.avi", [view([RAIL], top) for top in tops(RAIL, 64)])
    assert subprocess.call([sys.executable, "-c", KILLED_ON_THE_WAY, str(video), str(tmp_path / "s")]) == -9
    assert stored_chunks(tmp_path / "s")
    assert "Resuming" in run("edge-infer", video, "--out", tmp_path / "s").stderr
    chunks = stored_chunks(tmp_path / "s")
    spans = union((chunk.start, chunk.end + 0.02) for chunk in chunks)
    assert len({chunk.leg for chunk in chunks}) == len(spans) == 1
    assert spans[0][1] - spans[0][0] == pytest.approx(len(RAIL), rel=0.1)


@pytest.mark.parametrize("fault", ["damaged file", "full disk"])
def test_a_strip_that_cannot_be_kept_warns_once_and_stops_nothing(fault, tmp_path, monkeypatch, caplog):
    if fault == "full disk":
        monkeypatch.setattr(strip_file, "RESERVE_BYTES", 10**18)
    else:
        (tmp_path / STRIP).write_bytes(b"not a database" * 100)
    writer = StripWriter(tmp_path)
    for _ in range(2):
        writer.save([Chunk(1, 0, 0.0, 1.0, [np.zeros((8, 8), np.uint8)], [FramePosition(1, 0)])])
    writer.close()
    assert caplog.text.count("is not being kept") == 1 and stored_chunks(tmp_path) == []
