"""This module reads boxes from COCO's JSON."""

import collections
import json
import os
import re
from typing import Any, Dict, Iterator, List

from edge.core.text import read_text
from edge.input.files import suffix
from edge.tools.dataset.folders import entries, subfolders
from edge.tools.dataset.foreign import foreign_format
from edge.tools.dataset.inventory import Inventory
from edge.tools.dataset.labelme import is_labelme
from edge.tools.dataset.sample import Splits, split_named
from edge.tools.dataset.shapes import Annotation, Shape, labelled_files, number, reading, rectangle, shape, stated_size

MAX_BYTES = 200_000_000
_USUAL_NAME = re.compile("coco|instances|annotation", re.IGNORECASE)


def find_annotations(root: str) -> List[str]:
    inner = [name for name in subfolders(root) if split_named(name) or name.lower() in ("annotations", "labels")]
    folders = [root, *(os.path.join(root, name) for name in inner)]
    paths = [os.path.join(folder, name) for folder in folders for name in entries(folder) if suffix(name) == ".json"]
    return [path for path in paths if not os.path.basename(path).startswith(("captions", "person_")) and _is_coco(path)]


def _is_coco(path: str) -> bool:
    if is_labelme(path) or foreign_format(path):
        return False
    return bool(_USUAL_NAME.search(os.path.basename(path))) or '"annotations"' in read_text(path, MAX_BYTES)


def read_coco(inventory: Inventory, files: List[str]) -> Splits:
    by_split: Dict[str, List[Annotation]] = collections.defaultdict(list)
    for path in files:
        with reading(path, "COCO JSON"):
            data = json.loads(read_text(path, MAX_BYTES))
            by_split[inventory.split_of_label_file(path)] += _annotations(data, path, inventory)
    # All splits are placed together, since one tool drew them all.
    labelled = labelled_files([each for annotations in by_split.values() for each in annotations])
    photos = {split: {each.photo for each in annotations} for split, annotations in by_split.items()}
    return {split: [each for each in labelled if each.path in own] for split, own in photos.items()}


def _annotations(data: Dict[str, Any], path: str, inventory: Inventory) -> Iterator[Annotation]:
    names = {str(each["id"]): str(each["name"]).strip() for each in data["categories"]}
    if any(each["name"] in (None, "") for each in data["categories"]):
        raise ValueError("a category has no name")
    marks: Dict[str, list] = collections.defaultdict(list)
    for each in data["annotations"]:
        marks[str(each["image_id"])].append(each)
    for image in data["images"]:
        shapes = [_shape(each, names) for each in marks.pop(str(image["id"]), [])]
        size = stated_size(image.get("width"), image.get("height"))
        yield Annotation(inventory.photo_named(image["file_name"], path), path, shapes, size)
    if marks:
        raise KeyError(f"the image {next(iter(marks))}")


def _shape(mark: Dict[str, Any], names: Dict[str, str]) -> Shape:
    if str(mark["category_id"]) not in names:
        raise KeyError(f"the category {mark['category_id']}")
    label = names[str(mark["category_id"])]
    if not mark.get("bbox") and isinstance(mark.get("segmentation"), list):
        return shape(label, [point for ring in mark["segmentation"] for point in zip(ring[::2], ring[1::2])])
    if len(mark["bbox"]) != 4:
        raise ValueError(f"a bbox has {len(mark['bbox'])} numbers, and not x, y, width and height")
    x, y, width, height = map(number, mark["bbox"])
    if min(width, height) < 0:
        raise ValueError("a box has a negative size")
    degrees = (mark.get("attributes") or mark).get("rotation")  # CVAT states the box as it was before it was turned
    return rectangle(label, (x, y, x + width, y + height), degrees)
