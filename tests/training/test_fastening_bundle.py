"""Reviewed fastenings and a user's boxes train a bundle, which names what the fastener task finds."""

import cv2

from edge.survey.reader import Survey
from edge.survey.reviews import save_review
from tests.edge.fastened_track import HEAD, REMOVED, TURNED, rendered_track
from tests.edge.track import survey, write_run
from tests.helpers import run


def filmed(path, seed, count, faults):
    track = rendered_track(seed, ["w-clip"] * count, faults, width=480)
    return write_run(path, track.frames(track.tops(480, 200), 480))


def write_boxes(folder):
    """A YOLO set, with a photo of each sleeper."""
    track = rendered_track(5, ["w-clip"] * 16, {(number, "left"): TURNED for number in range(16)}, width=480)
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    (folder / "data.yaml").write_text("train: images\nnames: [loose, healthy]\n")
    for row in {each.row for each in track.planted}:
        cv2.imwrite(str(folder / f"images/{row}.jpg"), track.pixels[row - 120 : row + 120])
        boxes = (f"{n} {0.5 + sign * 1.6 * HEAD / 480} 0.5 0.2 0.42\n" for n, sign in enumerate((-1, 1)))
        (folder / f"labels/{row}.txt").write_text("".join(boxes))
    return folder


def test_a_bundle_from_reviews_and_boxes_names_the_fastenings_of_another_run(tmp_path):
    first = filmed(tmp_path / "first.avi", 1, 22, {(number, "right"): REMOVED for number in range(2, 22, 4)})
    run("edge-infer", first, "--out", tmp_path / "first")
    for item in Survey(tmp_path / "first").items:
        label = ("relabelled", "rusty") if item["task"] != "fasteners" else ("confirmed",)  # rail is to be left out
        save_review(tmp_path / "first", (item["kind"], item["number"]), *label)
    options = "--framing", "fastening", "--arch", "rail-s", "--size", 48, "--epochs", 8
    done = run("edge-train", tmp_path / "first", write_boxes(tmp_path / "boxes"), "--out", tmp_path / "run", *options)
    assert "each fastening" in done.stdout and "rusty" not in done.stdout
    run("edge-export", tmp_path / "run", "--out", tmp_path / "clips")

    second = filmed(tmp_path / "second.avi", 6, 14, {(5, "left"): TURNED, (9, "right"): REMOVED})
    findings, _, summary = survey(tmp_path / "second", second, "--model", tmp_path / "clips")
    named = [(row["class"], row["severity"], row["model"].split()[0]) for row in findings if row["task"] == "fasteners"]
    assert named == [("loose fastener", "medium", "clips"), ("missing fastener", "high", "clips")]
    assert summary["model"] == "starter" and summary["fasteners"]["unusual"] == 2
    refused = run("edge-infer", second, "--model", tmp_path / "clips", "--no-fasteners", code=2)
    assert "bundle for fastenings" in refused.stderr
