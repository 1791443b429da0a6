import json
import random

import cv2
import numpy as np
import pytest

from edge.tools.dataset.layouts import read_sets
from edge.tools.dataset.regions import box_in_tile
from edge.tools.dataset.sample import Box
from engines.errors import RailedgeError
from engines.patch import Patch
from engines.picture import Rect
from tests.edge.track import view
from tests.helpers import run, shared, write_tile

BOX = ("no", 0.375, 0.125, 0.625, 0.375)
COCO = {
    "images": [{"id": 7, "file_name": "a.jpg", "width": 384, "height": 384}],
    "categories": [{"id": 3, "name": "no"}],
    "annotations": [{"image_id": 7, "category_id": 3, "bbox": [144, 48, 96, 96]}],
}


def read_splits(root, new_names):
    return read_sets([root], new_names)[0]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def yolo(folder, description="train: images/train\nnames: [crack, no]", labels="1 0.5 0.25 0.25 0.25"):
    write_tile(folder / "images/train/a.jpg")
    write(folder / "data.yaml", description)
    write(folder / "labels/train/a.txt", labels)
    return str(folder)


def boxes(folder):
    (sample,) = read_splits(str(folder), {})["train"]
    return sample.boxes


@pytest.mark.parametrize(
    "description",
    [
        "\ufeffTrain: images/train\r\nNames:\r\n\t0: crack\r\n\t1: no\r\n",
        "path: C:\\Users\\me\\rails\ntrain: C:\\Users\\me\\rails\\images\\train\nval:\nnames: [crack, 'no']",
        "# exported\n\ntrain: [../images/train]\nnc: 2\nnames:\n- crack\n- no",
        "names: [crack, no]",
    ],
)
def test_data_yaml_as_people_save_it(tmp_path, description):
    assert boxes(yolo(tmp_path, description)) == (BOX,)


@pytest.mark.parametrize(
    "labels",
    [
        "\ufeff1 0.5 0.25 0.25 0.25\r\n\r\n",
        "1 0,5 0,25 0,25 0,25",
        "1;0,5;0,25;0,25;0,25\n;;;;",
        "1,0.5,0.25,0.25,0.25",
        "1.0\t.5\t2.5e-1\t0.25\t0.25 0.93",
        "1 0.375 0.125 0.625 0.125 0.5 0.375",
    ],
)
def test_yolo_labels_as_people_save_them(tmp_path, labels):
    assert boxes(yolo(tmp_path, labels=labels)) == (BOX,)


@pytest.mark.parametrize(
    "labels, cause",
    [
        ("2 .5 .5 .1 .1", "no class 2"),
        ("1 192 96 96 96", "not shares"),
        ("1 .5 .5", "neither"),
        ("crack .5", "other than"),
    ],
)
def test_a_wrong_label_names_its_line(tmp_path, labels, cause):
    with pytest.raises(RailedgeError, match=rf"a\.txt, line 2: .*{cause}"):
        boxes(yolo(tmp_path, labels="\n" + labels))


@pytest.mark.parametrize(
    "photo, annotations",
    [
        ("train/a.jpg", "train/_annotations.coco.json"),
        ("images/train2017/a.jpg", "annotations/instances_train2017.json"),
    ],
)
def test_coco_in_its_usual_layouts(tmp_path, photo, annotations):
    write_tile(tmp_path / "unzipped" / photo)
    write_tile(tmp_path / "unzipped" / photo.replace("train", "val"))
    write(tmp_path / "unzipped" / annotations, "\ufeff" + json.dumps(COCO, indent=1).replace("\n", "\r\n"))
    (sample,) = read_splits(str(tmp_path), {})["train"]
    assert sample.boxes == (BOX,) and sample.path.endswith(photo)


@pytest.mark.parametrize("name", ["data.yaml", "labels/train/a.txt", "train.coco.json"])
def test_damaged_descriptions_never_crash_a_reader(tmp_path, name):
    yolo(tmp_path)
    if name.endswith("json"):
        (tmp_path / "data.yaml").unlink()
        write(tmp_path / name, json.dumps(COCO))
    chance, whole, refused = random.Random(0), (tmp_path / name).read_bytes(), 0
    for _ in range(300):
        content = bytearray(whole)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(content))
            content[at : at + chance.randint(0, 3)] = chance.choice(
                [b"nan", b"[", b"{}", b"-", b"\xff", b"\0", b"1e999", b"*a", b": ", b"0"]
            )
        (tmp_path / name).write_bytes(content)
        try:
            found = [box for samples in read_splits(str(tmp_path), {}).values() for s in samples for box in s.boxes]
            assert all(np.isfinite(box[1:]).all() for box in found)
        except RailedgeError:
            refused += 1
    assert 50 < refused < 300


@pytest.mark.parametrize(
    "path",
    [
        "Training Set/Crack/run 1/a.JPG",
        "top/train/Crack/a.jpg",
        "Crack/train/a.jpg",
        "seg_train/Crack/a.jpg",
        "train/train/Crack/a.jpg",
        "train/images/Crack/a.jpg",
    ],
)
def test_class_folders_in_their_usual_layouts(tmp_path, path):
    write_tile(tmp_path / path)
    write_tile(tmp_path / path.replace("Crack", "healthy"))
    write_tile(tmp_path / path.replace("Crack", ".ipynb_checkpoints"))
    assert [sample.label for sample in read_splits(str(tmp_path), {"crack": "squat"})["train"]] == ["squat", "healthy"]


@pytest.mark.parametrize(
    "top, expected", [(0, (True, "a")), (17, (False, None)), (30, (True, None)), (50, (False, ""))]
)
def test_a_tile_has_a_class_only_if_that_is_clear(top, expected):
    marks = [Box("a", 0, 0.1, 1, 0.2), Box("b", 0, 0.55, 1, 0.6), Box("", 0, 0.65, 1, 0.7)]
    is_clear, shown = box_in_tile(marks, Patch.of(Rect(0, top, 20, 20)), (20, 100))
    assert (is_clear, shown and shown.label) == expected


def test_track_colour_as_downloaded():
    splits = read_splits(str(shared("data/track-colour")), {})
    assert {name: len(samples) for name, samples in splits.items()} == {"train": 606, "val": 39, "test": 25}
    assert sum(len(sample.boxes) for sample in splits["val"] + splits["test"]) > 64


def test_eval_scores_tiles_along_a_rail_by_its_boxes(tmp_path):
    yolo(tmp_path, "val: images\nnames: [pit]", "0 0.5 0.25 0.15 0.06")
    cv2.imwrite(str(tmp_path / "images/train/a.jpg"), view([".D."], 384))
    report = json.loads(run("edge-eval", tmp_path, "--rename", "pit=damage", "--json").stdout)
    assert [report["per_class"][name]["support"] for name in ("damage", "healthy")] == [1, 1]
    assert report["accuracy"] == 1


def test_a_flat_yolo_set_and_a_split_without_labels(tmp_path):
    write_tile(tmp_path / "a.png")
    write_tile(tmp_path / "test/b.png")
    write(tmp_path / "a.txt", "1 0.5 0.25 0.25 0.25")
    write(tmp_path / "classes.txt", "crack\nno\n")
    assert {name: each[0].boxes for name, each in read_splits(str(tmp_path), {}).items()} == {"all": (BOX,)}


def test_class_folders_beside_a_test_split_are_kept(tmp_path):
    for name in ("crack", "healthy", "test/crack"):
        write_tile(tmp_path / name / "a.jpg")
    assert {name: len(each) for name, each in read_splits(str(tmp_path), {}).items()} == {"all": 2, "test": 1}
