import shutil

import cv2
import numpy as np
import pytest

from edge.core.classes import with_roles
from edge.core.tiling import Tiling
from edge.input.demo import SIDE
from tests.edge.track import HEIGHT, WIDTH, view
from tests.helpers import ffmpeg, write_classes, write_tile
from training.dataset import Dataset, check_enough
from training.settings import DataSettings
from training.trunks import input_spec

WHOLE = Tiling()


def load(*folders, seed=0, tiling=WHOLE, every=5):
    dataset = Dataset(DataSettings(paths=list(map(str, folders)), every=every))
    classes = with_roles(dataset.class_names(tiling), {})
    train, held_out = dataset.load(input_spec("rail-s", (32, 32), True), tiling, classes, seed)
    check_enough(classes, train.labels, held_out.labels)
    return train, held_out


@pytest.fixture
def warnings(caplog):
    return lambda: "\n".join(caplog.messages)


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
    for seed, name in enumerate(photos):
        write_tile(tmp_path / name, seed=seed)
    with pytest.raises(Exception, match=cause):
        load(tmp_path)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "pattern", ["IMG{run}_jpg.rf.{label}{n}.jpg", "1027{run:04d}{n:05d}.jpg", "site {run}/{n}.jpg"]
)
def test_runs_and_copies_stay_on_one_side(tmp_path, pattern, seed):
    runs = {}
    for label in "ab":
        for number in range(30):
            path = tmp_path / label / pattern.format(run=number // 3 * 7, label=label, n=ord(label) * 100 + number)
            runs[str(write_tile(path, seed=ord(label) * 100 + number))] = number // 3
    train, held_out = ({runs[photo.source] for photo in side.items} for side in load(tmp_path, seed=seed))
    assert 1 <= len(held_out) <= 3 and not train & held_out


def test_copies_across_given_splits_are_named_and_not_scored(tmp_path, warnings):
    write_classes(tmp_path / "train", 4)
    write_classes(tmp_path / "val", 2, first_seed=50)
    shutil.copy(tmp_path / "train/damage/0.jpg", tmp_path / "val/damage/same.jpg")
    mirrored = cv2.imread(str(tmp_path / "train/healthy/1.jpg"))[:, ::-1]
    cv2.imwrite(
        str(tmp_path / "val/healthy/near.png"), cv2.convertScaleAbs(cv2.resize(mirrored, (300, 300)), alpha=1.3)
    )
    assert len(load(tmp_path)[1]) == 6
    assert "same.jpg is a duplicate of" in warnings() and "near.png is a near-copy of" in warnings()


@pytest.mark.parametrize("videos", [1, 4])
def test_videos_are_sampled_and_kept_whole_if_there_are_enough(tmp_path, videos, warnings):
    for label in ("healthy", "crack"):
        (tmp_path / label).mkdir()
        for number in range(videos):
            noise = f"color=gray:s=64x64:d=1:r=30,noise=alls=60:allf=t:all_seed={len(label) * 10 + number}"
            ffmpeg("-f", "lavfi", "-i", noise, "-crf", 10, tmp_path / label / f"{number}.MP4")
    sides = load(tmp_path, every=3)
    train, held_out = ({photo.recording for photo in side.items} for side in sides)
    assert sum(map(len, sides)) == 2 * videos * 10 and set(sides[1].labels) == {0, 1}
    assert bool(train & held_out) == ("too few videos" in warnings()) == (videos == 1)


@pytest.mark.parametrize("turned", [False, True])
def test_boxes_on_a_rail_give_windows_of_their_class_and_healthy_ones(tmp_path, turned):
    (tmp_path / "data.yaml").write_text("names: [pit]")
    for number in range(6):
        frame = view([".D.." + "." * number], SIDE + number)
        box = [(512 / WIDTH, 0.15), ((192 - number) / HEIGHT, 0.06)][:: -1 if turned else 1]
        noisy = cv2.add(
            frame,
            np.random.RandomState(number).randint(0, 30, (24, 32)).repeat(32, 0).repeat(32, 1).astype("u1")
            * (frame < 4),
        )
        cv2.imwrite(str(tmp_path / f"{number}.png"), noisy.T if turned else noisy)
        (tmp_path / f"{number}.txt").write_text(f"0 {box[0][0]} {box[1][0]} {box[0][1]} {box[1][1]}")
    train, _ = load(tmp_path, tiling=Tiling("rail", SIDE))
    assert {window.label for window in train.windows} == {0, 1}
    for window in train.windows:
        middle = train.cache[window.canvas][
            round(window.y) - 32 : round(window.y) + 32, round(window.x) - 4 : round(window.x) + 4
        ]
        assert middle.shape[:2] == (64, 8) and (middle.mean(axis=1).min() < 40) == (window.label == 1)


def test_a_rare_class_from_one_run_breaks_up_no_other_runs_even_across_sets(tmp_path, warnings):
    for number in range(80):
        write_tile(tmp_path / "xy"[number % 2] / "ab"[number // 2 % 2] / f"run{number // 8}_{number}.jpg", seed=number)
    for number in range(6):
        write_tile(tmp_path / "x" / "rare" / f"run3_{100 + number}.jpg", seed=100 + number)
    sides = load(tmp_path / "x", tmp_path / "y")
    train, held_out = ({photo.name[:4] for photo in side.items if "rare" not in photo.source[-20:]} for side in sides)
    assert (
        held_out
        and not train & held_out
        and set(sides[1].labels) == {0, 1, 2}
        and "Too few runs show rare" in warnings()
    )


def test_a_fixed_cameras_pictures_are_split_all_the_same(tmp_path, warnings):
    for number in range(20):
        path = write_tile(tmp_path / "ab"[number % 2] / f"{number}.png", "damage")
        cv2.imwrite(str(path), cv2.imread(str(path)) + np.uint8(number))
    assert set(load(tmp_path)[1].labels) == {0, 1} and "too many near-copies" in warnings()
