"""Training on whole frames, whose class says only that the defect is somewhere on the rail."""

import json

import cv2
import numpy as np
import pytest

from edge.input.demo import render_head
from tests.helpers import json_lines, run

ROI = "160,0,192,768"


def frame(seed, damaged_tile=None, degrees=0):
    marks = ["damage" if index == damaged_tile else "" for index in range(4)]
    pixels = np.pad(
        cv2.resize(render_head(marks, 10 * seed), (192, 768), interpolation=cv2.INTER_AREA), ((0, 0), (160, 160))
    )
    return cv2.warpAffine(pixels, cv2.getRotationMatrix2D((256, 384), degrees, 1), (512, 768))


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)
    return path


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for seed in range(20):
        split = "val" if seed < 4 else "train"
        write(folder / split / "healthy" / f"{seed}.png", frame(seed, degrees=seed % 5 - 2))
        write(folder / split / "damage" / f"{seed}.png", frame(100 + seed, seed % 4, degrees=seed % 5 - 2))
    return folder


def test_it_learns_where_in_a_frame_the_defect_is(frames, tmp_path):
    write(frames / "train" / "healthy" / "yard.png", np.random.RandomState(0).randint(0, 255, (768, 512), np.uint8))
    done = run("edge-train", frames, "--out", tmp_path / "run", "--epochs", 24, "--size", 48)
    assert "tiles along the rail" in done.stdout and "yard.png is left out: no rail" in done.stderr
    assert cv2.imread(str(tmp_path / "run" / "contact-sheet.jpg")).std() > 10
    run("edge-export", tmp_path / "run", "--out", tmp_path / "bundle")
    photos = [write(tmp_path / f"{tile}.png", frame(200 + tile, tile)) for tile in range(4)]
    for tile, line in enumerate(json_lines(run("edge-infer", *photos, "--model", tmp_path / "bundle", "--json"))):
        away = {abs(each["y"] + each["height"] / 2 - 192 * (tile + 0.5)): each["label"] for each in line["tiles"]}
        assert away[min(away)] == "damage" and {label for rows, label in away.items() if rows > 150} == {"healthy"}
    for options in ([], ["--roi", ROI]):
        scores = json.loads(run("edge-eval", frames, "--model", tmp_path / "bundle", "--json", *options).stdout)
        assert scores["accuracy"] == 1


def test_regions_stand_in_for_the_finder(frames, tmp_path):
    done = run("edge-train", frames, "--out", tmp_path / "run", "--roi", ROI, "--frozen", "--size", 48)
    assert "trained at 192 px" in done.stdout
    outside = run("edge-eval", frames, "--roi", "400,0,192,768", code=1)
    assert "Move the --roi" in outside.stderr


def test_unboxed_rail_is_left_out_when_it_is_not_known_to_be_healthy(tmp_path):
    (tmp_path / "data" / "train").mkdir(parents=True)
    (tmp_path / "data" / "data.yaml").write_text("names: [damage, dirt]")
    for seed in range(12):
        photo = write(tmp_path / "data" / "train" / f"{seed}.png", frame(seed, 1))
        photo.with_suffix(".txt").write_text("0 0.5 0.375 0.15 0.03\n1 0.5 0.87 0.15 0.03")

    def scored(*options):
        scores = json.loads(run("edge-eval", tmp_path / "data", "--json", *options).stdout)["per_class"]
        return {name for name, each in scores.items() if each["support"]}

    assert scored() == {"damage", "dirt", "healthy"} and scored("--unboxed", "unknown") == {"damage", "dirt"}
    run("edge-train", tmp_path / "data", "--out", tmp_path / "run", "--unboxed", "unknown", "--frozen", "--size", 48)
    classes = json.loads((tmp_path / "run" / "run.json").read_text())["classes"]
    assert "healthy" not in json.dumps(classes)
