"""Survey, review, refit, export."""

import json

import cv2
import numpy as np

from tests.helpers import json_lines, run, serving, write_tile
from tests.reviewing import Reviewer


def review(survey, label_of):
    with serving("edge-report", survey, "--listen", 0) as url:
        reviewer = Reviewer(url)
        for key, item in reviewer.items().items():
            assert reviewer.review(key, verdict="relabelled", label=label_of(item["file"]), severity="high")[0] == 200


def test_a_corrected_kind_of_mistake_gets_rarer_even_for_a_new_class(trained_run, rendered_classes, tmp_path):
    bundle = tmp_path / "bundle"
    for seed in range(20):
        write_tile(tmp_path / "line" / f"{seed}.jpg", "scratch", 500 + seed)
        write_tile(tmp_path / "elsewhere" / f"{seed}.jpg", "scratch", 600 + seed)

    def right():
        lines = json_lines(run("edge-infer", tmp_path / "elsewhere", "--model", bundle, "--json"))
        return sum((line["outcome"], line["label"]) == ("finding", "squat") for line in lines)

    run("edge-export", trained_run, "--out", bundle)
    assert right() == 0
    run("edge-infer", tmp_path / "line", "--model", bundle, "--out", tmp_path / "survey")
    review(tmp_path / "survey", lambda _: "squat")
    assert (
        "The old model"
        in run("edge-train", tmp_path / "survey", "--refit", trained_run, "--out", tmp_path / "run").stdout
    )
    assert "old 0." in run("edge-export", tmp_path / "run", "--out", bundle, "--overwrite").stdout
    assert right() >= 18
    assert json.loads(run("edge-eval", rendered_classes, "--model", bundle, "--json").stdout)["macro_f1"] > 0.95
    assert (tmp_path / "run/trunk.safetensors").read_bytes() == (trained_run / "trunk.safetensors").read_bytes()


def test_footage_with_no_labels_gives_a_first_model(tmp_path):
    random = np.random.default_rng(0)
    (tmp_path / "footage").mkdir()
    for number in range(24):
        picture = cv2.resize(random.integers(90, 160, (12, 16, 3), np.uint8), (800, 600))
        cv2.circle(picture, random.integers(200, 400, 2).tolist(), 150 * (number % 2), (20, 60, 160), -1)
        cv2.imwrite(str(tmp_path / "footage" / f"{number}-{'rust' if number % 2 else 'healthy'}.jpg"), picture)
    run("edge-infer", tmp_path / "footage", "--out", tmp_path / "survey")
    review(tmp_path / "survey", lambda source: source[:-4].rpartition("-")[2])
    done = run("edge-train", tmp_path / "survey", "--out", tmp_path / "run", "--size", 64, "--epochs", 3)
    assert "whole pictures" in done.stdout and "macro-F1 1.000" in done.stdout
