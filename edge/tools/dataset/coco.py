"""This module reads boxes from COCO's JSON."""

import collections
import json
import math
import os
import re
from typing import Any, Dict, Iterator, List

from edge.core.text import read_text
from edge.input.files import suffix
from edge.tools.dataset.folders import entries, pictures_below, subfolders
from edge.tools.dataset.sample import Box, LabelledFile, Splits, split_among, split_named
from engines.errors import RailedgeError, brief

MAX_BYTES = 200_000_000
_USUAL_NAME = re.compile("coco|instances|annotation", re.IGNORECASE)


def find_annotations(root: str) -> List[str]:
    inner = [name for name in subfolders(root) if split_named(name) or name.lower() in ("annotations", "labels")]
    folders = [root, *(os.path.join(root, name) for name in inner)]
    paths = [os.path.join(folder, name) for folder in folders for name in entries(folder) if suffix(name) == ".json"]
    return [path for path in paths if not os.path.basename(path).startswith(("captions", "person_")) and _is_coco(path)]


def _is_coco(path: str) -> bool:
    return bool(_USUAL_NAME.search(os.path.basename(path))) or '"annotations"' in read_text(path, MAX_BYTES)


def read_coco(root: str, files: List[str]) -> Splits:
    photos: Dict[str, List[str]] = collections.defaultdict(list)
    for path in pictures_below(root):
        photos[os.path.basename(path).lower()].append(path)
    splits: Splits = {}
    for path in files:
        split = split_among(reversed(re.split(r"[\W_]", os.path.relpath(path, root))))
        try:
            samples = list(_samples(json.loads(read_text(path, MAX_BYTES)), path, split, photos))
        except KeyError as error:
            raise RailedgeError(f"{path} is not whole COCO: it lacks {error}. Export it again.") from error
        except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
            raise RailedgeError(f"{path} is not valid COCO JSON ({brief(error)}). Export it again.") from error
        splits.setdefault(split, []).extend(samples)
    return splits


def _samples(data: Dict[str, Any], path: str, split: str, photos: Dict[str, List[str]]) -> Iterator[LabelledFile]:
    names = {str(each["id"]): str(each["name"]).strip() for each in data["categories"]}
    if any(each["name"] in (None, "") for each in data["categories"]):
        raise ValueError("a category has no name")
    marks: Dict[str, list] = collections.defaultdict(list)
    for each in data["annotations"]:
        marks[str(each["image_id"])].append(each)
    for image in data["images"]:
        boxes = tuple(_box(each, names, image) for each in marks.pop(str(image["id"]), []))
        photo = _photo(image["file_name"].replace("\\", "/"), os.path.dirname(path), split, photos)
        yield LabelledFile(photo, os.path.basename(photo), None, boxes)
    if marks:
        raise KeyError(f"the image {next(iter(marks))}")


def _box(mark: Dict[str, Any], names: Dict[str, str], image: Dict[str, Any]) -> Box:
    x, y, width, height = map(float, mark["bbox"])
    across, down = float(image["width"]), float(image["height"])
    if not math.isfinite(x + y + width + height + across + down) or min(width, height, across, down) < 0:
        raise ValueError(f"a box of {image['file_name']} has no valid size")
    if str(mark["category_id"]) not in names:
        raise KeyError(f"the category {mark['category_id']}")
    return Box(names[str(mark["category_id"])], x / across, y / down, (x + width) / across, (y + height) / down)


def _photo(written: str, beside: str, split: str, photos: Dict[str, List[str]]) -> str:
    """Tools differ on where a name starts from, so the photo is found by its end."""
    plain = os.path.normpath(os.path.join(beside, written))
    found = photos.get(written.rpartition("/")[2].lower(), [])
    for fits in (
        lambda path: os.path.normpath(path) == plain,
        lambda path: path.replace(os.sep, "/").endswith("/" + written),
        lambda path: split_among(reversed(path.split(os.sep))) == split,
    ):
        found = list(filter(fits, found)) or found
    if len(found) > 1:
        raise ValueError(f"{written} may be {found[0]} or {found[1]}")
    return found[0] if found else plain  # it is named as unreadable later
