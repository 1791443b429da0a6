"""This part measures what the strip costs, and times the review page with 10,000 findings over 10 km of it."""

import contextlib
import json
import resource
import shutil
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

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
    clip = trolley_video(bench)
    video = bench.looped(clip, 10)

    def cpu_s(setting: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output_of(*command("edge-infer", video, "--out", bench.fresh(), "--strip", setting))
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    kept, omitted = bench.medians(lambda: cpu_s("1"), lambda: cpu_s("off"))
    yield Figure("CPU time of a trolley survey with its strip, times that without", kept / omitted, at_most=1.1)
    for millimetres in (1, 3):
        output_of(*command("edge-infer", clip, "--out", folder := bench.fresh(), "--strip", millimetres))
        chunks = stored_chunks(folder)
        metres = sum(each.end - each.start for each in chunks) * (Survey(folder).tile_m or 0)
        with contextlib.closing(sqlite3.connect(folder / STRIP)) as database:
            [size] = database.execute(
                "SELECT sum(length(jpeg) + length(first_frame) + length(frames)) FROM chunks"
            ).fetchone()
        yield Figure(f"at {millimetres} mm, MB for a km of rail", size / 1e3 / metres)


def review(bench: Bench) -> Iterator[Figure]:
    from playwright.sync_api import sync_playwright

    output_of(*command("edge-infer", trolley_video(bench), "--out", survey := bench.fresh()))
    lengthen(survey)
    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright, _served(survey) as (url, server):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()

        metrics = page.context.new_cdp_session(page)
        metrics.send("Performance.enable", {"timeDomain": "threadTicks"})

        def cpu_s() -> float:
            of_page = {each["name"]: each["value"] for each in metrics.send("Performance.getMetrics")["metrics"]}
            return of_page["TaskDuration"] + sum(server.cpu_times()[:2])

        def cost(name: str, action: Callable[[], object], then: str, at_most: float) -> Figure:
            before = cpu_s()
            action()
            page.wait_for_selector(f"body[data-ready{then}]")
            page.wait_for_function(_DRAWN, polling=100)
            return Figure(f"  {name}", cpu_s() - before, at_most=at_most)

        page.set_default_timeout(300_000)
        yield Figure("10,000 findings over 10 km, CPU s of the server and the page: to start", cpu_s(), at_most=5)
        yield cost("to open the page", lambda: page.goto(url), "=finding-1", 5)
        yield cost("a verdict", lambda: page.keyboard.press("c"), "=finding-2", 0.3)
        yield cost("to go to 7+500", lambda: page.keyboard.type("g7+500\n"), "=finding-7501", 0.5)
        yield cost("to sort", lambda: page.select_option("#sort", "severity"), "", 0.5)
        yield cost("to zoom out to 100 m", lambda: page.evaluate("strip.zoomBy(0.01)"), "", 1)
        yield cost("to zoom out to 10 km", lambda: page.evaluate("strip.zoomBy(0.001)"), "", 1)


@contextlib.contextmanager
def _served(survey: Path) -> Iterator[tuple[str, psutil.Process]]:
    words = command("edge-report", survey, "--listen", 0)
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield (
                next(line.split()[-1] for line in process.stderr or () if "http://" in line),
                psutil.Process(process.pid),
            )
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
        with contextlib.closing(Store(folder)) as store:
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
