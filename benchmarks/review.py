"""This part measures what the strip costs, and times the review page with 10,000 findings over 10 km of it."""

import contextlib
import json
import resource
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.bench import Bench, Figure, command, output_of
from edge.survey.batch import Batch
from edge.survey.fastenings import CountedFastening
from edge.survey.mark import FINDING, JUDGED, Extent, FramePosition
from edge.survey.reader import Survey
from edge.survey.store import Store
from edge.survey.strip_file import STRIP, stored_chunks

_FINDINGS, _METRES, _CHUNK_M, _SLEEPER_M = 10_000, 10_000, 2.0, 0.6
_METRES_PER_DEGREE = 111_190
_DRAWN = "() => strip.content && !strip.isAsking && !strip.isDrawDue && !strip.loading"


def trolley_video(bench: Bench) -> Path:
    frames = bench.shared / "data/trolley/train/*/run15_*.jpg"
    return bench.encoded("-r", 30, "-pattern_type", "glob", "-i", frames, "-b:v", "12M", "-pix_fmt", "yuv420p")


def strip(bench: Bench) -> Iterator[Figure]:
    video = bench.looped(trolley_video(bench), 10)

    def cpu_s(setting: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output_of(*command("edge-infer", video, "--out", bench.fresh(), "--strip", setting))
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    kept, omitted = bench.medians(lambda: cpu_s("1"), lambda: cpu_s("off"))
    yield Figure("CPU time of a trolley survey with its strip, times that without", kept / omitted, at_most=1.1)
    for name, source, millimetres in (
        ("trolley", video, 1),
        ("trolley", video, 3),
        ("line-scan", bench.run_video(), 1),
    ):
        output_of(*command("edge-infer", source, "--out", folder := bench.fresh(), "--strip", millimetres))
        metres = sum(each.end - each.start for each in stored_chunks(folder)) * (Survey(folder).tile_m or 0)
        yield Figure(f"{name} at {millimetres} mm, MB a km of rail", (folder / STRIP).stat().st_size / 1e3 / metres)


def review(bench: Bench) -> Iterator[Figure]:
    from playwright.sync_api import sync_playwright

    output_of(*command("edge-infer", trolley_video(bench), "--out", survey := bench.fresh()))
    lengthen(survey)
    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright, _served(survey) as url:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()

        def seconds(action: Callable[[], object], until: str) -> float:
            start = time.perf_counter()
            action()
            page.wait_for_function(until, timeout=300_000)
            return time.perf_counter() - start

        def shows(number: int) -> str:
            return f"() => showing.item.number === {number} && stage.panes.length"

        yield Figure("10,000 findings: to the first picture, s", seconds(lambda: page.goto(url), shows(1)), at_most=5)
        yield Figure(
            "  then to the strip, s", seconds(lambda: page.wait_for_selector("[data-ready]"), _DRAWN), at_most=5
        )
        yield Figure(
            "  a verdict, to the next picture, s", seconds(lambda: page.keyboard.press("c"), shows(2)), None, 0.3
        )
        yield Figure("  going to 7+500, s", seconds(lambda: page.keyboard.type("g7+500\n"), shows(7501)), at_most=0.5)
        yield Figure("  sorting, s", seconds(lambda: page.select_option("#sort", "severity"), _DRAWN), at_most=0.5)
        yield Figure("  zooming out to 10 km, s", seconds(lambda: page.evaluate("strip.zoomBy(1e-6)"), _DRAWN), None, 1)


@contextlib.contextmanager
def _served(survey: Path) -> Iterator[str]:
    words = command("edge-report", survey, "--listen", 0)
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.split()[-1] for line in process.stderr or () if "http://" in line)
        finally:
            process.terminate()


def lengthen(folder: Path) -> None:
    """Make a short survey into one leg of 10 km, which repeats its findings and its pictures."""
    survey = Survey(folder)
    real, tile_m = [survey.marks[each.uid] for each in survey.findings], survey.tile_m or 0

    def frame_at(metres: float) -> FramePosition:
        number, latitude = round(15 * metres), 48 + metres / _METRES_PER_DEGREE
        return FramePosition(
            1, number, number / 30, 1.8e9 + number / 30, latitude, 11, "gps", metres, number, 1, metres / tile_m
        )

    batch, end = Batch(), frame_at(_METRES)
    batch.trail = [frame_at(_CHUNK_M * n) for n in range(round(_METRES / _CHUNK_M) + 1)]
    batch.meta, batch.leg_rails = {"reached": end._asdict()}, {1: {0: ""}}
    for number in range(_FINDINGS):
        mark, frame = real[number % len(real)], frame_at(number * _METRES / _FINDINGS)
        extent = Extent(1, frame.odometer or 0, (frame.odometer or 0) + 1)
        batch.marks.append(mark._replace(kind=FINDING, rail=0, extent=extent, first=frame, last=frame, best=frame))
    whole = Extent(1, 0, _METRES / tile_m)
    batch.marks.append(batch.marks[0]._replace(kind=JUDGED, label="", outline=(), extent=whole, last=end))
    for number in range(round(_METRES / _SLEEPER_M)):
        frame, state = frame_at(number * _SLEEPER_M), "sound" if number % 97 else "unusual"
        batch.fastenings += [
            CountedFastening(1, frame.frame, 0, side, state, 1, frame.odometer) for side in ("left", "right")
        ]
    with contextlib.closing(sqlite3.connect(folder / "survey.db")) as database:
        database.executescript("DELETE FROM marks; DELETE FROM trail; DELETE FROM fastenings;")
        with contextlib.closing(Store(folder, lambda *_: None)) as store:
            store.commit(batch)
        with database:
            pictures = [(each.picture, len(real), number) for number, each in enumerate(survey.findings)]
            database.executemany(
                f"UPDATE marks SET picture = ? WHERE kind = '{FINDING}' AND (id - 1) % ? = ?", pictures
            )
    with contextlib.closing(sqlite3.connect(folder / STRIP)) as database, database:
        [jpeg] = database.execute("SELECT jpeg FROM chunks ORDER BY length(jpeg) DESC").fetchone()
        database.execute("DELETE FROM chunks")
        pairs = zip(batch.trail, batch.trail[1:])
        rows = ((a.odometer, b.odometer, json.dumps(a), json.dumps([a]), jpeg) for a, b in pairs)
        database.executemany("INSERT INTO chunks VALUES (NULL, 1, 0, ?, ?, ?, ?, ?)", rows)
