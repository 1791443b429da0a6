import json
import shutil
import signal
import subprocess

import cv2
import numpy as np
import pytest

from edge.core.classes import with_roles
from edge.tools.dataset.sample import LabelledFile
from engines.picture import Picture
from tests.edge.track import view
from tests.helpers import command_line, errors, finish, free_port, run, shared, start, write_classes, write_tile
from training.architectures import FOR_RAIL_TILES
from training.dataset import Dataset
from training.finetune import _halved
from training.framing import Framer
from training.settings import DataSettings
from training.trunks import build_trunk, gflop, input_spec

QUICK = ("--epochs", 1, "--size", 32)


def described(folder):
    return json.loads((folder / "run.json").read_text())


def test_it_learns_and_holds_out_a_fifth(trained_run):
    about = described(trained_run)["about"]
    assert about["history"][-1]["loss"] < about["history"][0]["loss"] / 2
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


def test_framing_follows_the_photos(trained_run):
    assert described(trained_run)["tiling"] == {"mode": "rail", "tile_pixels": 384, "rail_share": 0.95}
    framer, frames = Framer(), [Picture(view(["..D.."], top)) for top in (0, 576)]
    tiling = framer.choose_tiling([(frame, LabelledFile("", "", "damage")) for frame in frames], "auto")
    assert tiling.mode == "rail" and tiling.tile_pixels == pytest.approx(384, rel=0.15)
    assert (
        framer.choose_tiling([(frame, LabelledFile("", "", "missing_clip")) for frame in frames], "auto").mode
        == "whole"
    )


@pytest.mark.parametrize(
    "folder, mode", [("rail-tiles", "rail"), ("rail-frames", "rail"), ("trolley", "rail"), ("track-colour", "whole")]
)
def test_framing_of_real_sets(folder, mode):
    assert Dataset(DataSettings(paths=[str(shared(f"data/{folder}"))])).choose_tiling().mode == mode


def test_roles():
    classes = with_roles(["Non-Defective", "Joints", "unhealthy", "ballast"], {"Ballast": "harmless"})
    assert [each.role for each in classes] == ["healthy", "harmless", "defect", "harmless"]


@pytest.mark.parametrize("grey", [True, False])
def test_the_default_trunk_is_within_half_a_gflop(grey):
    spec = input_spec(FOR_RAIL_TILES, None, grey)
    assert 0 < gflop(build_trunk(FOR_RAIL_TILES, spec, False, lengthwise=True), spec) <= 0.5


def test_an_interrupted_training_resumes_to_the_same_weights(rendered_classes, tmp_path):
    arguments = [str(rendered_classes), "--epochs", "4", "--size", "32", "--out"]
    run("edge-train", *arguments, tmp_path / "whole")
    script = (
        "import sys; from training import checkpoint as c, command\n"
        "c._EVERY_S = 0; save = c.Checkpoint.save_now_and_then\n"
        "def cut(self, state):\n    save(self, state)\n    if len(state['history']) == 2: raise KeyboardInterrupt\n"
        "c.Checkpoint.save_now_and_then = cut; sys.exit(command.main())"
    )
    cut = subprocess.run([*command_line("python"), "-c", script, *arguments, tmp_path / "cut"])
    assert cut.returncode == 1 and not (tmp_path / "cut").exists()
    assert "after epoch 2" in run("edge-train", *arguments, tmp_path / "cut").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "whole"]
    assert len({(tmp_path / name / "trunk.safetensors").read_bytes() for name in ("cut", "whole")}) == 1


def test_two_processes_train_together_under_torchrun(rendered_classes, tmp_path):
    launcher = ("--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", free_port(), "-m", "training")
    options = ("--out", tmp_path / "run", "--epochs", 10, "--size", 32)
    done = run("torchrun", *launcher, rendered_classes, *options, env={"GLOO_SOCKET_IFNAME": "lo"})
    assert done.stdout.count("Wrote ") == 1 and described(tmp_path / "run")["about"]["scores"]["macro_f1"] > 0.8


def test_a_collapse_to_one_class_is_an_error(rendered_classes, tmp_path):
    options = ("--head", "dense", "--rate", 50, "--epochs", 4, "--size", 32)
    done = run("edge-train", rendered_classes, "--out", tmp_path / "run", *options, code=1)
    assert "collapsed" in errors(done)[0] and not (tmp_path / "run").exists()


def test_the_studys_rate_halves_after_five_flat_epochs():
    history = [{"held_out_loss": loss} for loss in [3, 2, *[2.5] * 5, 1, *[1.5] * 10]]
    assert [_halved(8.0, history[:end]) for end in (0, 6, 7, 12, 13, 18)] == [8, 8, 4, 4, 2, 1]
