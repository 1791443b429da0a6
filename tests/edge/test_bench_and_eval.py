import itertools
import json
from types import SimpleNamespace

import pytest
from PIL import Image

from edge.tools.bench import measure
from edge.vision.scale import top_speed_kmh
from tests.helpers import errors, json_lines, run, shared, write_classes, write_tile

QUICK = ("--seconds", 0.5, "--warmup", 0.1)


def test_bench_reports_consistent_figures_and_a_plot(tmp_path):
    photo, plot = write_tile(tmp_path / "a.jpg"), tmp_path / "plot.png"
    rois = ["--roi", "0,0,384,384"] * 2
    report = json.loads(run("edge-bench", photo, *rois, "--view-length", 0.5, "--json", "--plot", plot, *QUICK).stdout)
    assert report["tiles_per_s"] == pytest.approx(2 * report["fps"])
    assert 0 < report["latency_ms"]["p50"] <= report["latency_ms"]["p90"] <= report["latency_ms"]["p99"]
    assert list(report["stages_ms"]) == ["decode", "tiling", "preprocess", "trunk", "forest"]
    assert min(report["stages_ms"].values()) > 0 and report["peak_rss_mb"] > 20
    assert [report[key] for key in ("dropped", "backend", "precision")] == [0, "onnxruntime-cpu", "int8"]
    assert report["max_speed_kmh"] == pytest.approx(top_speed_kmh(0.5, report["fps"]))
    assert Image.open(str(plot)).size == (1300, 400)


def test_bench_finds_the_rate_and_latency_of_a_clock_that_it_is_given(monkeypatch):
    """After a slow start, a verdict of three tiles arrives every 1/64 s, a sixteenth of a second after its frame."""
    clock = SimpleNamespace(now=0.0)

    def results():
        for number in itertools.count():
            clock.now += 0.25 if number < 5 else 1 / 64
            frame = SimpleNamespace(error=None, captured=clock.now - 0.0625, dropped=number % 2)
            tiles, view = SimpleNamespace(tiles="abc"), SimpleNamespace(rails=())
            yield SimpleNamespace(frame=frame, stages=[0.001] * 5, verdict=tiles, view=view)

    monkeypatch.setattr(measure, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    measurement = measure.Measurement(warmup_s=1, seconds=2)
    measurement.take(results())
    report = measurement.report()
    assert [report[key] for key in ("fps", "tiles_per_s", "frames", "seconds", "dropped")] == [64, 192, 128, 2, 64]
    assert report["latency_ms"]["p99"] == 62.5 and report["stages_ms"]["trunk"] == pytest.approx(1)


def test_the_top_speed_is_that_of_a_worked_example():
    # Views of 0.5 m that overlap by a fifth advance 0.4 m. At 25 a second that is 10 m/s.
    assert top_speed_kmh(0.5, 25) == pytest.approx(36)


def test_bench_needs_no_input_and_says_what_it_used():
    done = run("edge-bench", *QUICK)
    assert "rendered" in done.stderr and "capture to verdict, p99" in done.stdout


def test_bench_on_a_camera_cannot_exceed_its_rate(video):
    assert json.loads(run("edge-bench", "--camera", video, "--json", "--seconds", 1).stdout)["fps"] < 35


def test_bench_measures_nothing_on_unreadable_input(tmp_path):
    done = run("edge-bench", tmp_path / "gone.jpg", "--json", code=1)
    assert done.stdout == "" and "nothing was measured" in done.stderr


def test_eval_agrees_with_infer():
    report = json.loads(run("edge-eval", shared("data/rail-tiles"), "--json").stdout)
    lines = json_lines(run("edge-infer", shared("data/rail-tiles/val"), "--json"))
    assert report["accuracy"] == sum(line["source"].split("/")[-2] == line["label"] for line in lines) / 147
    assert report["per_class"]["joint"]["support"] == 7
    assert report["abstentions"] == sum(line["outcome"] in ("uncertain", "unusable") for line in lines)
    assert report["abstentions_as_misses"]["accuracy"] < report["accuracy"]


def test_eval_counts_an_unreadable_photo_as_a_miss(tmp_path):
    write_tile(tmp_path / "Healthy" / "a.jpg")
    (tmp_path / "Healthy" / "b.jpg").write_bytes(b"")
    done = run("edge-eval", tmp_path, "--json", code=1)
    assert json.loads(done.stdout)["per_class"]["healthy"]["recall"] == 0.5
    assert len(errors(done)) == 1


def test_eval_names_a_class_that_the_model_lacks(tmp_path):
    write_tile(write_classes(tmp_path, 1) / "rust" / "a.jpg")
    assert "no class rust" in run("edge-eval", tmp_path, code=1).stderr
