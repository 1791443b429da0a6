"""The starter is adapted to a user's labels or sound footage, with no run."""

import json

import cv2
import numpy as np
import pytest

import railedge
from edge.input.demo import render_head
from edge.inspector import Inspector
from edge.survey.reviews import save_review
from tests.helpers import run

ROWS, COLUMNS = np.ogrid[:1152, :384]


def rail(seed, mark=None):
    """A ring stands for something that this railway has on sound rail, such as a stamp."""
    random, head = np.random.RandomState(seed), render_head([""] * 3, 3 * seed).astype(float)
    x, y = random.uniform(160, 220), random.uniform(250, 900)
    distance = np.hypot(COLUMNS - x, ROWS - y)
    shades = {
        "ring": np.where(np.abs(distance - 70) < 14, 2.6, 1),
        "pit": np.where(distance < 45, 0.1, 1),
        "gap": np.where(np.abs(ROWS - y) < 16, 0.05, 1),
    }
    return (head * shades.get(mark, 1)).clip(0, 255).astype(np.uint8)


def write(folder, pictures):
    folder.mkdir(parents=True)
    for number, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"{number}.png"), picture)
    return folder


def verdicts(model, mark):
    with Inspector(model) as inspector:
        return [inspector.inspect(rail(seed, mark))[:2] for seed in range(50, 55)]


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    footage = write(folder / "footage", [rail(seed, "ring" if seed < 10 else "gap") for seed in range(14)])
    assert "right now" in run("edge-train", footage, "--sound", "--out", folder / "bundle").stdout
    return folder / "bundle"


def test_sound_footage_ends_its_false_alarms_and_no_true_one(adapted):
    assert {outcome for outcome, _ in verdicts(None, "ring")} == {"finding"}
    assert set(verdicts(adapted, "ring")) == {("healthy", "healthy")}
    assert {outcome for outcome, _ in verdicts(adapted, "pit")} == {"finding"}
    assert set(verdicts(adapted, "gap")) == {("finding", "joint")}, "a joint in sound footage must not hide breaks"


def test_reviews_teach_a_new_class_and_can_be_exported(tmp_path):
    photos = write(tmp_path / "photos", [rail(seed, "ring") for seed in range(8)])
    run("edge-infer", photos, "--out", tmp_path / "survey")
    for finding in railedge.open_survey(tmp_path / "survey").findings:
        save_review(tmp_path / "survey", ("finding", finding.id), "relabelled", "stamp")
    run("edge-train", tmp_path / "survey", "--refit", "starter", "--out", tmp_path / "run")
    run("edge-export", tmp_path / "run", "--out", tmp_path / "bundle")
    assert set(verdicts(tmp_path / "bundle", "ring")) == {("finding", "stamp")}


def test_an_adapted_bundle_adapts_again_and_a_later_label_replaces_the_earlier(adapted, tmp_path):
    write(tmp_path / "data/damage", [rail(seed, "ring") for seed in range(10)])
    run("edge-train", tmp_path / "data", "--refit", adapted, "--out", tmp_path / "again")
    assert set(verdicts(tmp_path / "again", "ring")) == {("finding", "damage")}
    assert "footage, data" in json.loads((tmp_path / "again/manifest.json").read_text())["about"]["data"]


def test_footage_with_no_rail_is_refused(tmp_path):
    footage = write(tmp_path / "data/healthy", [np.full((300, 400), 90, np.uint8)])
    done = run("edge-train", footage.parent, "--out", tmp_path / "bundle", code=1)
    assert "No picture shows a rail" in done.stderr and not (tmp_path / "bundle").exists()
