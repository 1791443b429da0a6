"""The starter is adapted to a user's labels or sound footage, with no run."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import railedge
from edge.input.demo import render_head
from edge.inspector import Inspector
from edge.model.strip_map.layout import GAP, SPOT
from edge.model.strip_map.pooling import SHAPE_FEATURES
from edge.survey.reviews import save_review
from edge.tools.dataset.sample import Box
from edge.vision.tiles import view_of_regions
from engines.picture import Picture
from tests.helpers import run
from training.strip_refit import bundle_to_adapt
from training.strip_rows import Focus, Lesson, RowMaker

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


def learned(bundle):
    """The kind of mark and the class of each row that the user's pictures added."""
    names = [each["name"] for each in json.loads((bundle / "manifest.json").read_text())["classes"]]
    with np.load(bundle / "rows.npz") as rows:
        own = rows["origins"] > 0
        kinds = rows["features"][own, -SHAPE_FEATURES].astype(int).tolist()
        return set(zip(kinds, (names[label] for label in rows["labels"][own])))


def test_a_review_teaches_only_its_own_mark(tmp_path):
    """A pit lies beside a gap, and a long one runs out of its photo, so that its finding's picture ends in black."""
    beside = (np.hypot(COLUMNS - 190, ROWS - 520) < 45) | (np.abs(ROWS - 650) < 16)
    at_the_end = np.hypot((COLUMNS - 190) / 45, (ROWS - 90) / 170) < 1
    write(tmp_path / "photos", [(rail(0) * np.where(each, 0.08, 1)).astype(np.uint8) for each in (beside, at_the_end)])
    run("edge-infer", tmp_path / "photos", "--out", tmp_path / "survey")
    for finding in railedge.open_survey(tmp_path / "survey").findings:
        if finding.label not in ("joint", "fracture"):
            save_review(tmp_path / "survey", ("finding", finding.id), "relabelled", f"pit {finding.source[-5]}")
    done = run("edge-train", tmp_path / "survey", "--refit", "starter", "--out", tmp_path / "bundle")
    kinds, labels = map(set, zip(*learned(tmp_path / "bundle")))
    assert labels == {"pit 0", "pit 1"} and GAP not in kinds and "left out" not in done.stderr

    done = run("edge-train", tmp_path / "survey", "--sound", "--out", tmp_path / "sound", code=1)
    assert "is a survey" in done.stderr


def test_a_rejection_leaves_other_marks_alone_and_no_gap_becomes_harmless(inspector):
    pixels = (rail(0) * np.where(np.hypot(COLUMNS - 190, ROWS % 576 - 288) < 45, 0.08, 1)).astype(np.uint8)
    maker = RowMaker(inspector, inspector.bundle.manifest.classes, True, 0)
    view = view_of_regions([Picture(pixels).whole], 0.95)

    def kinds(pixels, label, focus=None):
        return [row[-SHAPE_FEATURES] for row, _ in maker.rows(Lesson(Picture(pixels), view, label, focus=focus), 1)]

    upper = Focus(Box("", 145 / 384, 243 / 1152, 235 / 384, 333 / 1152), is_outlined=True)
    assert kinds(pixels, "healthy").count(SPOT) == 2 and kinds(pixels, "healthy", upper) == [SPOT]
    assert kinds(rail(0, "gap"), "joint") == [GAP] and GAP not in kinds(rail(0, "gap"), "dirt")


def test_a_healthy_folder_beside_a_zip_is_no_sound_footage(tmp_path):
    (tmp_path / "sound/healthy").mkdir(parents=True)
    (tmp_path / "defects.zip").touch()

    def adapted(*names):
        data = SimpleNamespace(paths=[str(tmp_path / name) for name in names], framing="auto", new_names={})
        return bundle_to_adapt(SimpleNamespace(refit=None, is_sound=False, data=data))

    assert adapted("sound") and not adapted("sound", "defects.zip")


def test_an_adapted_bundle_adapts_again_and_a_later_label_replaces_the_earlier(adapted, tmp_path):
    write(tmp_path / "data/damage", [rail(seed, "ring") for seed in range(10)])
    write(tmp_path / "data/rail-normal", [rail(20)])
    run("edge-train", tmp_path / "data", "--refit", adapted, "--out", tmp_path / "again")
    assert {label for _, label in learned(tmp_path / "again")} == {"healthy", "damage"}
    assert set(verdicts(tmp_path / "again", "ring")) == {("finding", "damage")}
    assert "footage, data" in json.loads((tmp_path / "again/manifest.json").read_text())["about"]["data"]


def test_footage_with_no_rail_is_refused(tmp_path):
    footage = write(tmp_path / "data/healthy", [np.full((300, 400), 90, np.uint8)])
    done = run("edge-train", footage.parent, "--out", tmp_path / "bundle", code=1)
    assert "No picture shows a rail" in done.stderr and not (tmp_path / "bundle").exists()
    done = run("edge-train", tmp_path / "missing.mp4", "--sound", "--out", tmp_path / "bundle", code=1)
    assert "no readable photo or video" in done.stderr
