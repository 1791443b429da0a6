"""Each set has the photos a.jpg, with a crack at BOX, and b.jpg, with none."""

import json
import random
import shutil
import zipfile

import cv2
import numpy as np
import pytest
from PIL import Image

from edge.input.photo.reader import read_photo
from edge.tools.dataset import archive
from edge.tools.dataset.layouts import read_sets
from engines.errors import RailedgeError
from tests.edge.test_datasets import write
from tests.helpers import errors, run, write_tile

WIDTH, HEIGHT, BOX = 96, 160, (10, 110, 40, 150)
CRACKED = {"a.jpg": [("crack", *BOX)], "b.jpg": []}
BNDBOX = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax\n"


def photo(path, orientation=1, size=(WIDTH, HEIGHT), box=BOX):
    """It is stored at `size`, and is black within `box`."""
    pixels = np.random.RandomState(0).randint(100, 200, size[::-1]).astype(np.uint8)
    pixels[box[1] : box[3], box[0] : box[2]] = 0
    exif = Image.Exif()
    exif[0x0112] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(str(path), exif=exif.tobytes(), quality=95)


def mask(path, value=255, size=(WIDTH, HEIGHT), box=BOX, palette=None):
    pixels = np.zeros((*size[::-1], *np.shape(value)), np.uint8)
    pixels[box[1] : box[3], box[0] : box[2]] = value
    image = Image.fromarray(pixels)
    if palette:
        image.putpalette(palette)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(str(path))


def voc(geometry=None, size=(WIDTH, HEIGHT), name="a.jpg"):
    mark = "" if geometry == "" else f"<object><name>crack</name>{geometry or BNDBOX.format(*BOX)}</object>"
    size = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation><filename>{name}</filename>{size}{mark}</annotation>"


def labelme(kind="rectangle", points=(BOX[2:], BOX[:2]), **more):
    shapes = [{"label": "crack", "points": points, "shape_type": kind}] if points else []
    return json.dumps({"version": "5.5.0", "shapes": shapes, "imagePath": "..\\images\\a.jpg", **more})


def coco(bbox=(10, 110, 30, 40), size=(WIDTH, HEIGHT), **more):
    images = [{"id": name, "file_name": name, "width": size[0], "height": size[1]} for name in CRACKED]
    marks = [{"image_id": "a.jpg", "category_id": 1, "bbox": bbox, **more}]
    return json.dumps({"images": images, "categories": [{"id": 1, "name": "crack"}], "annotations": marks})


def make(root, folder, files):
    for name in CRACKED:
        photo(root / folder / name)
    for name, content in files.items():
        content(root / name) if callable(content) else write(root / name, content)
    return root


def read(root, split=None, **new_names):
    """Each photo's class, or its boxes in pixels of the upright picture."""
    (splits,) = read_sets([str(root)], new_names)
    scale = np.array([WIDTH, HEIGHT] * 2)
    return {
        each.path[-5:]: each.label or [(box.label, *np.rint(box[1:] * scale)) for box in each.boxes]
        for name, samples in splits.items()
        for each in samples
        if split in (None, name)
    }


def turned_by(degrees):
    attribute = f"<attribute><name>rotation</name><value>{degrees}</value></attribute>"
    return BNDBOX.format(5, 115, 45, 145) + f"<attributes>{attribute}</attributes>"


ROTATED = "<robndbox><cx>25</cx><cy>130</cy><w>40</w><h>30</h><angle>1.570796</angle></robndbox>"
POLYGON = "<polygon><pt><x>10</x><y>110</y></pt><pt><x>40</x><y>120</y></pt><pt><x>20</x><y>150</y></pt></polygon>"
LABELMAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\nrust:1,2,3::\ncrack:128,0,0::\n"
PALETTE = [0, 0, 0, 1, 2, 3, 128, 0, 0]
SETS = {
    "voc": ("JPEGImages", {"Annotations/a.xml": voc(), "Annotations/b.xml": voc("", name="b.jpg")}),
    "voc beside its photo, with a stale name": ("train", {"train/a.xml": voc(name="b.jpg")}),
    "voc named otherwise": ("images", {"xml/0001.xml": voc(name="C:\\rails\\a.jpg")}),
    "voc with no size": ("", {"a.xml": voc(size=(0, 0))}),
    "voc of a larger photo": ("", {"a.xml": voc(BNDBOX.format(20, 220, "80,0", 300.0), (192, 320))}),
    "voc with a list of classes": ("", {"a.xml": "\ufeff" + voc(), "classes.txt": "crack"}),
    "voc turned by cvat": ("", {"a.xml": voc(turned_by(90))}),
    "voc turned by rolabelimg": ("", {"a.xml": voc(ROTATED)}),
    "voc polygon": ("", {"a.xml": voc(POLYGON)}),
    "voc whose polygons are masks": (
        "JPEGImages",
        {
            "Annotations/a.xml": voc(""),
            "labelmap.txt": LABELMAP,
            "SegmentationClass/a.png": lambda path: mask(path, (128, 0, 0)),
            "SegmentationObject/a.png": lambda path: mask(path, (9, 9, 0)),
        },
    ),
    "labelme": ("images", {"annotations/a.json": labelme(imageWidth=WIDTH, imageHeight=HEIGHT)}),
    "labelme polygon": ("", {"a.json": labelme("polygon", [[10, 110], [40, 120], [20, 150]])}),
    "coco turned by cvat": ("images", {"instances.json": coco((5, 115, 40, 30), attributes={"rotation": 270})}),
    "coco polygon": ("images", {"instances.json": coco([], segmentation=[[10, 110, 40, 120, 20, 150]])}),
    "darknet": ("train", {"train/_darknet.labels": "crack", "train/a.txt": "0 0.260417 0.8125 0.3125 0.25"}),
    "table of boxes": ("train", {"train/_annotations.csv": HEADER + "a.jpg,96,160,crack,10,110,40,150"}),
    "table for retinanet": ("train", {"train/_annotations.csv": "\r\nb.jpg,,,,,\r\na.jpg,10,110,40,150,crack\r\n"}),
    "voc saved anew under its old declaration": ("", {"a.xml": '<?xml version="1.0" encoding="GB2312"?>' + voc()}),
    "table from a spreadsheet": (
        "images",
        {"boxes.csv": "\ufeffImage;Label;X min;Y min;X max;Y max\r\na.jpg;crack;10,0;110;40;150\r\nb.jpg;;;;;"},
    ),
    "masks by index": (
        "train",
        {
            "train/_classes.csv": "Pixel Value, Class\n0, background\n1, crack\n",
            "train/a_mask.png": lambda path: mask(path, 1),
            "train/b_mask.png": lambda path: mask(path, 0),
        },
    ),
    "masks by palette": ("img", {"labelmap.txt": LABELMAP, "gt/a.png": lambda path: mask(path, 2, palette=PALETTE)}),
    "masks in a folder for each class": ("images", {"masks/crack/a.png": mask}),
    "masks where yolo has labels": ("images", {"classes.txt": "crack", "labels/a.png": mask}),
}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", SETS)
def test_every_format_gives_the_same_box(tmp_path, name, zipped):
    root = make(tmp_path / "top" / "set", *SETS[name])
    assert read(shutil.make_archive(str(tmp_path / "export"), "zip", str(root.parent)) if zipped else root) == CRACKED


def test_a_circle_and_a_line_have_an_area(tmp_path):
    assert read(make(tmp_path, "", {"a.json": labelme("circle", [[30, 50], [33, 54]])}))["a.jpg"] == [
        ("crack", 25, 45, 35, 55)
    ]
    write(tmp_path / "a.json", labelme("line", [[30.5, 50], [30.5, 90]]))
    assert read(tmp_path)["a.jpg"] == [("crack", 30, 50, 31, 90)]


@pytest.mark.parametrize(
    "files",
    [
        {"_classes.csv": "filename, crack, healthy, Unlabeled\na.jpg, 1, 0, 0\nb.jpg, 0, 1, 0\nc.jpg, 0, 0, 1"},
        {"_classes.csv": "filename,crack,healthy,by\na.jpg,TRUE,FALSE,Jo\nb.jpg,,1,Jo\nc.jpg,1,1,"},
        {"labels.csv": "image_id,label\na,crack\nb,healthy", "flight.csv": "file,height\na.jpg,20"},
        {
            "a.json": labelme(points=(), flags={"crack": True, "healthy": False}),
            "b.json": labelme(points=(), flags={"healthy": True}),
        },
    ],
)
def test_a_class_for_each_photo(tmp_path, files):
    photo(tmp_path / "Unlabeled" / "c.jpg")
    assert read(make(tmp_path, "", files)) == {"a.jpg": "crack", "b.jpg": "healthy"}


def test_a_table_yields_to_the_class_folders_that_it_lists_but_not_to_others(tmp_path):
    photo(tmp_path / "crack" / "a.jpg")
    photo(tmp_path / "squat" / "b.jpg")
    write(tmp_path / "frames.csv", "file,class\ncrack/a.jpg,squat")
    assert read(tmp_path) == {"a.jpg": "crack", "b.jpg": "squat"}
    write(tmp_path / "frames.csv", "file,class\ncrack/a.jpg,wear\nb.jpg,healthy")
    assert read(tmp_path) == {"a.jpg": "wear", "b.jpg": "healthy"}


def test_voc_lists_give_the_splits(tmp_path):
    lists = {"ImageSets/Main/trainval.txt": "a\nb\n", "ImageSets/Main/val.txt": "b\r\n"}
    make(tmp_path, "JPEGImages", {**SETS["voc"][1], **lists})
    assert (list(read(tmp_path, "train")), list(read(tmp_path, "val"))) == (["a.jpg"], ["b.jpg"])


def test_a_photo_with_no_label_file_is_sound_only_where_nothing_says_otherwise(tmp_path):
    for path in ("train/crack/a.jpg", "train/squat/b.jpg", "train/c.jpg", "train/to label/d.jpg", "test/e.jpg"):
        photo(tmp_path / path)
    write(tmp_path / "train/crack/a.xml", voc())
    assert read(tmp_path) == {"a.jpg": CRACKED["a.jpg"], "b.jpg": "squat", "c.jpg": []}


@pytest.mark.parametrize("name", ["Unlabeled", "unlabelled_images", "no_label", "Unsorted"])
def test_unlabelled_photos_are_no_class_unless_they_are_given_one(tmp_path, name, caplog):
    photo(tmp_path / "crack" / "a.jpg")
    photo(tmp_path / name / "b.jpg")
    photo(tmp_path / "c.jpg")
    assert read(tmp_path) == {"a.jpg": "crack"} and "b.jpg" in caplog.text and "c.jpg" in caplog.text
    assert read(tmp_path, **{name: "healthy"})["b.jpg"] == "healthy"


def soft(path):
    mask(path)
    cv2.imwrite(str(path), cv2.GaussianBlur(cv2.imread(str(path), 0), (5, 5), 0))


@pytest.mark.parametrize(
    "folder, path, draw",
    [
        ("images", "masks/a.png", mask),
        ("images", "masks/a.png", soft),
        ("images", "truth/a.png", lambda path: mask(path, 1)),
        ("images", "masks/a.jpg.png", lambda path: mask(path, (0, 0, 0, 255))),
        ("Rail surface images", "GroundTruth/a.jpg", mask),
        ("train_images", "train_masks/a_mask.png", lambda path: mask(path, (255, 0, 0))),
        ("kos01", "kos01/a_label.bmp", mask),
    ],
)
def test_masks_with_no_names_mark_a_defect(tmp_path, folder, path, draw):
    assert read(make(tmp_path, folder, {path: draw})) == {"a.jpg": [("defect", *BOX)], "b.jpg": []}


def test_masks_take_their_photos_class_folder_or_else_their_values(tmp_path):
    for name in ("test/crack/a.jpg", "test/good/b.jpg", "test/squat/c.jpg", "train/good/a.jpg"):
        photo(tmp_path / name)
    mask(tmp_path / "ground_truth/crack/a_mask.png")
    assert read(tmp_path, "test") == {"a.jpg": CRACKED["a.jpg"], "b.jpg": "good", "c.jpg": "squat"}
    mask(tmp_path / "ground_truth/squat/c_mask.png", 7)
    assert read(tmp_path, "test", **{"value 7": "pit"})["c.jpg"] == [("pit", *BOX)]


def test_masks_beside_their_photos_are_not_learned_as_photos(tmp_path):
    for name, value in (("crack/Imgs/a", 255), ("healthy/Imgs/b", 0)):
        photo(tmp_path / f"{name}.jpg")
        mask(tmp_path / f"{name}.png", value)
    assert read(tmp_path) == CRACKED


def test_label_files_that_are_not_read_are_named(tmp_path, caplog):
    photo(tmp_path / "crack" / "a.jpg")
    photo(tmp_path / "healthy" / "b.jpg")
    write(tmp_path / "crack" / "a.txt", "0 0.260417 0.8125 0.3125 0.25")
    assert read(tmp_path) == {"a.jpg": "crack", "b.jpg": "healthy"} and "put a data.yaml in" in caplog.text
    write(tmp_path / "data.yaml", "names: [crack]")
    assert read(tmp_path) == CRACKED
    (tmp_path / "crack" / "a.txt").unlink()
    (tmp_path / "crack" / "a.xml").write_bytes(voc(name="\u94a2\u8f68.jpg").encode("gbk"))
    with pytest.raises(RailedgeError, match="Save it as UTF-8"):
        read(tmp_path)


def test_class_folders_with_the_same_file_names_are_no_masks(tmp_path):
    for label in ("label", "mask", "crack"):
        photo(tmp_path / label / "a.png")
    assert {each.label for each in read_sets([str(tmp_path)], {})[0]["all"]} == {"label", "mask", "crack"}


def test_a_class_of_dark_photos_is_no_folder_of_masks(tmp_path):
    photo(tmp_path / "day" / "a.png")
    (tmp_path / "night").mkdir()
    cv2.imwrite(str(tmp_path / "night" / "a.png"), np.random.RandomState(0).poisson(8, (HEIGHT, WIDTH)).astype("u1"))
    assert len(read_sets([str(tmp_path)], {})[0]["all"]) == 2


def test_an_orientation_that_nothing_tells_is_said(tmp_path, caplog):
    photo(tmp_path / "a.jpg", orientation=3)
    write(tmp_path / "a.xml", voc())
    assert read(tmp_path) == {"a.jpg": CRACKED["a.jpg"]} and "taken to be drawn upright" in caplog.text


def dark_box(path):
    x, y, width, height = cv2.boundingRect((read_photo(str(path), grey=True).pixels < 50).astype(np.uint8))
    return x, y, x + width, y + height


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("tool", ["shows it as stored", "shows it upright", "states the stored size", "paints a mask"])
def test_a_box_lies_on_its_mark_however_exif_turns_the_photo(tmp_path, tool, orientation):
    """a.jpg is on its side, and tells how the tool showed photos. That must hold for b.jpg too."""
    files = {
        "a.jpg": (6, (HEIGHT, WIDTH), (110, 56, 150, 86)),
        "b.jpg": (orientation, (WIDTH, HEIGHT), (8, 16, 24, 48)),
    }
    if orientation > 4:
        files["b.jpg"] = (orientation, (HEIGHT, WIDTH), (8, 16, 24, 48))
    for name, (turn, size, box) in files.items():
        photo(tmp_path / name, turn, size, box)
        if tool == "paints a mask":
            mask(tmp_path / name.replace(".jpg", "_mask.png"), size=size, box=box)
            continue
        box = box if tool == "shows it as stored" else dark_box(tmp_path / name)
        size = (WIDTH, HEIGHT) if tool == "shows it upright" else size
        write(tmp_path / name.replace(".jpg", ".xml"), voc(BNDBOX.format(*box), size, name))
    assert {name: boxes[0][1:] for name, boxes in read(tmp_path).items()} == {n: dark_box(tmp_path / n) for n in files}


def test_boxes_that_may_lie_either_way_are_refused_with_remedies_that_work(tmp_path):
    photo(tmp_path / "a.jpg", 6, (HEIGHT, WIDTH))
    write(tmp_path / "a.xml", voc(BNDBOX.format(8, 16, 24, 48), (HEIGHT, WIDTH)))
    with pytest.raises(RailedgeError, match="may lie either way"):
        read(tmp_path)
    write(tmp_path / "a.xml", voc(BNDBOX.format(8, 16, 24, 48)))
    assert read(tmp_path) == {"a.jpg": [("crack", 8, 16, 24, 48)]}


@pytest.mark.parametrize(
    "files, cause",
    [
        ({"a.xml": voc(size=(HEIGHT, WIDTH))}, "lost its EXIF tag"),
        ({"a.xml": voc(BNDBOX.format(100, 0, 140, 20))}, "lies outside"),
        ({"a.xml": voc(BNDBOX.format(0.1, 0.2, 0.4, 0.5))}, "in pixels"),
        ({"a.xml": voc("<bndbox/>")}, "lacks '<bndbox/xmin>'"),
        ({"a.xml": voc(), "b.xml": ""}, r"b\.xml is not valid Pascal VOC"),
        ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]>' + voc()}, "DOCTYPE"),
        ({"a.json": labelme(), "b.json": "{"}, r"b\.json is not valid LabelMe"),
        ({"labels.csv": HEADER + "a.jpg,96,160,crack,10,x,40,150"}, "line 2: the ymin `x`"),
        ({"labels.csv": "file,class,x,y,width,height\na.jpg,crack,1,2,3,4"}, "xmin, ymin"),
        ({"a_mask.png": lambda path: mask(path, box=(0, 5, WIDTH, HEIGHT))}, "background black"),
        ({"a_mask.png": lambda path: mask(path, 3), "class_names.txt": "_background_\ncrack"}, "value 3"),
        ({"a_mask.png": lambda path: mask(path, 1), "classes.txt": "Hintergrund\ncrack"}, "at 0 or at 1"),
        ({"a.txt": "0 .5 .5 .1 .1"}, "names no classes"),
        ({"a.txt": "0 .5 .5 .1 .1 1.57", "classes.txt": "crack"}, "four corners"),
        ({"annotations.xml": "<annotations><image name='a.jpg'/></annotations>"}, "CVAT's own XML"),
        ({"_annotations.json": '[{"annotations": [{"coordinates": {}}]}]'}, "CreateML"),
        ({"tasks.json": '[{"annotations": [{"result": [{"from_name": "x"}]}]}]'}, "Label Studio"),
        ({"_annotations.txt": "a.jpg 10,110,40,150,0"}, "Keras YOLO"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, files, cause):
    with pytest.raises(RailedgeError, match=cause):
        read(make(tmp_path, "", files))


def test_a_zip_keeps_its_names_and_stays_in_its_folder(tmp_path, monkeypatch):
    photo(tmp_path / "a.jpg")
    names = ["top\\Riß\\a.jpg", "top/gut/b.jpg", "__MACOSX/top/._a.jpg", "top/../../../escaped.txt"]
    with zipfile.ZipFile(str(tmp_path / "set.zip"), "w") as packed:
        for name in names:
            packed.writestr(name, (tmp_path / "a.jpg").read_bytes())
    (tmp_path / "work").mkdir()
    monkeypatch.setattr(archive.tempfile, "tempdir", str(tmp_path / "work"))
    assert read(tmp_path / "set.zip") == {"a.jpg": "Riß", "b.jpg": "gut"}
    assert all("set.zip" in path.parts for path in tmp_path.rglob("escaped.txt"))
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(RailedgeError, match="past the limits"):
        read(tmp_path / "set.zip")


PIECES = [
    b"nan",
    b"<",
    b"</",
    b"[",
    b"{}",
    b"-",
    b"\xff",
    b"\0",
    b"1e999",
    b"null",
    b'"',
    b",",
    b"\n",
    b"0",
    b"&x;",
    b"",
]


@pytest.mark.parametrize("name", [*SETS, "zip"])
def test_damaged_label_files_give_a_message_or_boxes_inside_the_picture(tmp_path, name):
    folder, files = SETS.get(name, SETS["voc"])
    root = make(tmp_path / "set", folder, files)
    paths = [root / each for each in files]
    if name == "zip":
        root = tmp_path / shutil.make_archive(str(tmp_path / "set"), "zip", str(root))
        paths = [root]
    chance, refused = random.Random(name), 0
    for _ in range(80):
        path = chance.choice(paths)
        whole = path.read_bytes()
        content = bytearray(whole)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(content) + 1)
            content[at : at + chance.randint(0, 3)] = chance.choice(PIECES)
        path.write_bytes(content)
        try:
            for samples in read_sets([str(root)], {})[0].values():
                boxes = np.array([box[1:] for each in samples for box in each.boxes]).reshape(-1, 4)
                assert (np.abs(boxes - 0.5) <= 2).all() and (name == "darknet" or (boxes[:, :2] < boxes[:, 2:]).all())
        except RailedgeError:
            refused += 1
        path.write_bytes(whole)
    assert refused


def test_eval_reads_a_zip_and_leaves_no_files(tmp_path):
    write_tile(tmp_path / "set" / "a.jpg", "damage")
    write_tile(tmp_path / "set" / "b.jpg")
    write(tmp_path / "set" / "_classes.csv", "filename, damage, healthy\na.jpg, 1, 0\nb.jpg, 0, 1\n")
    packed = shutil.make_archive(str(tmp_path / "set"), "zip", str(tmp_path / "set"))
    (tmp_path / "work").mkdir()
    report = json.loads(run("edge-eval", packed, "--json", env={"TMPDIR": str(tmp_path / "work")}).stdout)
    assert [report["per_class"][name]["support"] for name in ("damage", "healthy")] == [1, 1]
    assert not list((tmp_path / "work").iterdir())
    (tmp_path / "set.7z").write_bytes(b"7z")
    assert "Unpack it" in errors(run("edge-eval", tmp_path / "set.7z", code=1))[0]
