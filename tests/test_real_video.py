import csv
import json
import subprocess
import sys

from tests.edge.track import survey
from tests.helpers import run, shared


def test_a_video_of_real_rail_gives_placed_findings_and_no_gap(tmp_path):
    """benchmarks/findings.py scores every class at every speed."""
    make, score = (shared("tools") / f"{name}_run.py" for name in ("make", "score"))
    subprocess.run([sys.executable, make, shared("data/rail-frames"), "val", tmp_path, "--sway", "150"], check=True)
    run("edge-infer", tmp_path / "run.mp4", "--out", tmp_path / "s")
    run("edge-report", tmp_path / "s", "--csv", tmp_path / "a.csv", "--coverage", tmp_path / "b.csv")
    scores = json.loads(subprocess.check_output([sys.executable, score, tmp_path / "truth.json", tmp_path / "a.csv"]))
    assert scores["damage"]["recall"] >= 0.8 and scores["joint"]["recall"] >= 0.8
    assert all(row["kind"] == "uncertain" for row in csv.DictReader((tmp_path / "b.csv").open()))


def test_real_rail_resumed_anywhere_gives_the_same_findings(tmp_path):
    make = shared("tools") / "make_run.py"
    subprocess.run([sys.executable, make, shared("data/rail-frames"), "val", tmp_path, "--step", "400"], check=True)
    for _ in range(12):
        run("edge-infer", tmp_path / "run.mp4", "--out", tmp_path / "pieces", "--frames", 13)
    resumed, whole = (survey(tmp_path / name, tmp_path / "run.mp4")[0] for name in ("pieces", "whole"))
    assert sorted((row["class"], row["first_frame"]) for row in resumed) == sorted(
        (row["class"], row["first_frame"]) for row in whole
    )
