"""This part times reports, the forest, and the commands that make a model."""

import contextlib
import json
import shutil
import sqlite3
import time
from collections.abc import Iterator

from benchmarks.bench import Bench, Figure, command, output_of, timed

_FINDINGS = 10_000


def report(bench: Bench) -> Iterator[Figure]:
    from playwright.sync_api import sync_playwright

    survey, page = bench.fresh(), bench.fresh(".html")
    timed("edge-infer", bench.run_video(), "--out", survey)
    yield Figure("edge-report --html on the video's survey, s", timed("edge-report", survey, "--html", page).seconds)
    with contextlib.closing(sqlite3.connect(survey / "survey.db")) as database, database:
        rows = database.execute("SELECT * FROM marks WHERE kind = 'finding' AND merged_into IS NULL").fetchall()
        copies = [(1000 + number, *rows[number % len(rows)][1:]) for number in range(_FINDINGS - len(rows))]
        database.executemany(f"INSERT INTO marks VALUES ({', '.join('?' * len(rows[0]))})", copies)
    yield Figure(f"on {_FINDINGS:,} findings, s", timed("edge-report", survey, "--html", page).seconds, at_most=10)
    yield Figure("MB", page.stat().st_size / 1e6)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        start = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("#strip .point", state="attached")
        opened = time.perf_counter()
        tab.select_option("#sort", "confidence")
        tab.evaluate("new Promise(requestAnimationFrame)")
        yield Figure("opening it in Chromium, s", opened - start, at_most=10)
        yield Figure("sorting it, s", time.perf_counter() - opened, at_most=1)


def forest(bench: Bench) -> Iterator[Figure]:
    measured = json.loads(bench.peer("tl2cgen"))
    yield Figure(f"forest of {measured['nodes']:,} nodes, microseconds a row", measured["row_us"])
    yield Figure("TL2cgen's C, microseconds a row", measured["peer_row_us"])
    yield Figure("times TL2cgen", measured["peer_row_us"] / measured["row_us"], at_least=4)
    yield Figure("forest generated and compiled, s", measured["compile_s"], at_most=3)
    yield Figure("TL2cgen generated and compiled, s", measured["peer_compile_s"])
    yield Figure(f"forest of {measured['large_nodes']:,} nodes compiled, s", measured["large_compile_s"], at_most=3)


def training(bench: Bench) -> Iterator[Figure]:
    for name in ("rail-tiles", "track-colour"):
        data, run, bundle = bench.shared / "data" / name, bench.fresh(), bench.fresh()
        yield Figure(
            f"{name}: edge-train with no options, s", timed("edge-train", data, "--out", run).seconds, at_most=600
        )
        yield Figure("  edge-export, s", timed("edge-export", run, "--out", bundle).seconds)
        yield Figure("  edge-eval, s", timed("edge-eval", data, "--model", bundle).seconds)
        scored = json.loads(output_of(*command("edge-eval", data, "--split", "val", "--model", bundle, "--json")))
        yield Figure("  macro-F1 on val", scored["macro_f1"])
        if "whole_pictures" in scored:
            yield Figure("  macro-F1 on val's whole pictures", scored["whole_pictures"]["macro_f1"])
            scored = json.loads(output_of(*command("edge-eval", data, "--split", "test", "--model", bundle, "--json")))
            yield Figure("  macro-F1 on test's whole pictures", scored["whole_pictures"]["macro_f1"], at_least=0.85)
