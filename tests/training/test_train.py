import json
import shutil
import signal

import cv2
import numpy as np
import pytest

from edge.model.manifest import Tiling
from edge.sources.photo import read_photo
from engines.picture import Picture
from tests.edge.track import view
from tests.helpers import errors, finish, run, shared, start, write_classes, write_tile
from training.architectures import ARCHITECTURES, DEFAULT_ARCHITECTURE
from training.framing import choose_tiling, training_tile
from training.photos import Dataset
from training.roles import with_roles
from training.trunks import build_trunk, gflop, input_spec

QUICK = ("--epochs", 1, "--size", 32)


def described(folder):
    return json.loads((folder / "run.json").read_text())


def test_it_learns_and_holds_out_a_fifth(trained_run):
    about = described(trained_run)["about"]
    assert about["losses"][-1] < about["losses"][0] / 2
    assert about["scores"]["macro_f1"] > 0.9
    assert [each["support"] for each in about["scores"]["per_class"].values()] == [4, 4, 4]


def test_a_seed_repeats_a_run_and_only_overwrite_replaces_one(rendered_classes, tmp_path):
    def train(*options, code=0):
        run("edge-train", rendered_classes, "--out", tmp_path / "run", *QUICK, *options, code=code)
        return [(tmp_path / "run" / name).read_bytes() for name in ("trunk.safetensors", "forest.treelite")]

    first = train()
    assert train("--seed", 1, code=1) == first
    assert train("--overwrite") == first
    assert train("--overwrite", "--seed", 1) != first


def test_split_folders_colour_and_a_broken_photo(tmp_path):
    write_classes(tmp_path / "data" / "Train", 4)
    write_classes(tmp_path / "data" / "valid", 2, first_seed=50)
    for path in (tmp_path / "data").rglob("*.jpg"):
        cv2.imwrite(str(path), (cv2.imread(str(path)) * [0.5, 0.8, 1]).astype(np.uint8))
    (tmp_path / "data" / "Train" / "joint" / "broken.jpg").write_bytes(b"")
    done = run("edge-train", tmp_path / "data", "--out", tmp_path / "run", *QUICK, code=1)
    assert "broken.jpg" in errors(done)[0]
    description = described(tmp_path / "run")
    assert (description["input"]["channels"], description["about"]["training_photos"]) == ("rgb", 12)
    run("edge-export", tmp_path / "run", "--out", tmp_path / "bundle")
    report = json.loads(run("edge-eval", tmp_path / "data", "--model", tmp_path / "bundle", "--json").stdout)
    assert report["per_class"]["joint"]["support"] == 2


def test_an_interrupted_run_leaves_nothing_and_harms_nothing(rendered_classes, trained_run, tmp_path):
    shutil.copytree(trained_run, tmp_path / "run")
    process = start("edge-train", rendered_classes, "--out", tmp_path / "run", "--overwrite", "--epochs", 999)
    process.stdout.readline()
    process.send_signal(signal.SIGTERM)
    finish(process, code=1)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert described(tmp_path / "run") == described(trained_run)


def test_overwrite_never_replaces_a_folder_of_another_kind(tmp_path):
    photo = write_tile(tmp_path / "healthy" / "a.jpg")
    assert "something else" in run("edge-train", tmp_path, "--out", tmp_path, "--overwrite", code=1).stderr
    assert photo.exists()


@pytest.mark.parametrize(
    "photos, cause",
    [
        (["a.jpg"], "no class folder"),
        (["healthy/a.jpg"], "only the class healthy"),
        (["val/a/a.jpg", "val/b/a.jpg"], "no photos under `train`"),
        (["train/images/a.jpg"], "boxes"),
        (["a/a.jpg", "b/a.jpg"], "at least two"),
    ],
)
def test_a_wrong_layout_is_explained(tmp_path, photos, cause):
    for name in photos:
        write_tile(tmp_path / name)
    with pytest.raises(Exception, match=cause):
        Dataset(str(tmp_path)).load(input_spec((32, 32), True), Tiling(), 0)


@pytest.mark.parametrize("seed", range(5))
def test_copies_of_a_photo_stay_on_one_side(tmp_path, seed):
    for name in ("a", "b"):
        for number in range(30):
            write_tile(tmp_path / name / f"IMG{number // 3}_jpg.rf.{number}.jpg", seed=ord(name) * 100 + number)
    train, held_out = Dataset(str(tmp_path)).load(input_spec((32, 32), True), Tiling(), seed)
    originals = [{path.split(".rf.")[0] for path in side.paths} for side in (train, held_out)]
    assert originals[1] and not originals[0] & originals[1]


def test_framing_follows_the_photos(trained_run):
    assert described(trained_run)["tiling"] == {"mode": "rail", "tile_pixels": 384, "rail_share": 0.95}
    frames = [Picture(view(["..D.."], top)) for top in (0, 576)]
    assert choose_tiling(frames, "auto").mode == "whole"
    tiling = choose_tiling(frames, "rail")
    rect, turned = training_tile(frames[1], tiling)
    assert tiling.tile_pixels == pytest.approx(384, rel=0.1) and not turned
    assert (rect.x + rect.width / 2, rect.y + rect.height / 2) == pytest.approx((512, 384), abs=100)


@pytest.mark.parametrize("folder, mode", [("rail-tiles/train", "rail"), ("track-colour/train/images", "whole")])
def test_framing_of_real_sets(folder, mode):
    paths = sorted(shared(f"data/{folder}").rglob("*.jpg"))[::14]
    assert choose_tiling((read_photo(str(path)) for path in paths), "auto").mode == mode


def test_roles():
    classes = with_roles(["Non-Defective", "Joints", "unhealthy", "ballast"], {"Ballast": "harmless"})
    assert [each.role for each in classes] == ["healthy", "harmless", "defect", "harmless"]


@pytest.mark.parametrize("grey", [True, False])
def test_the_default_trunk_is_within_half_a_gflop(grey):
    spec = input_spec(ARCHITECTURES[DEFAULT_ARCHITECTURE].size, grey)
    assert 0 < gflop(build_trunk(DEFAULT_ARCHITECTURE, spec, pretrained=False).eval(), spec) <= 0.5
