"""This module reads masks: pictures in which each marked pixel has its class's value, on a black background."""

import os
import re
from typing import Dict, Iterator, List, NamedTuple, Tuple

import cv2
import numpy as np

from edge.core.classes import DEFECT, HEALTHY, class_key, usual_role
from edge.core.frame import UnreadableError
from edge.core.text import read_table, read_text
from edge.input.photo.pillow import opened
from edge.tools.dataset.inventory import Inventory
from edge.tools.dataset.mask_files import MaskedSet, class_folder_of
from edge.tools.dataset.sample import Splits
from edge.tools.dataset.shapes import Annotation, labelled_files, reading, rectangle
from engines.errors import RailedgeError, brief

_NAME_LISTS = ("labelmap.txt", "_classes.csv", "class_names.txt", "classes.txt")
_BACKGROUNDS = ("background", "bg", "void", "unlabeled", "unlabelled")
_COLOUR = 1 << 24  # this bit tells a colour, as 0xRRGGBB, from an index or a grey level
_WHITE = 255  # the value of every marked pixel in a black-and-white mask
_MOST_VALUES = 32
_MOST_COVERED = 0.75
_JOINED_WITHIN = 0.01  # of the picture's longer side, so that a speckled mark is one box
Corners = Tuple[int, int, int, int]


class _Mask(NamedTuple):
    size: Tuple[int, int]
    marks: List[Tuple[int, Corners]]  # each with its pixel value
    covered: float


def read_masks(inventory: Inventory, found: MaskedSet) -> Splits:
    """Give each photo a box around each mark of its masks."""
    names, folders = _listed_names(inventory), inventory.folder_classes(found.photos)
    masks = {path: _read(path, names) for paths in found.masks.values() for path in paths}
    if np.mean([mask.covered for mask in masks.values()]) > _MOST_COVERED:
        raise RailedgeError(f"Masks like {min(masks)} are marked nearly all over. Make their background black.")
    values = {value for mask in masks.values() for value, _ in mask.marks}
    if names and min(names) == 1 and max(names) not in values and _WHITE not in values:
        raise RailedgeError(
            f"No mask has the value {max(names)}, so the list of classes may start at 0 or at 1. "
            f"Make its first line `background`, in place of {names[1]} or before it."
        )
    annotations = []
    for photo, paths in found.masks.items():
        for path in paths:
            folder = class_folder_of(inventory, path, photo) or folders.get(photo)
            unnamed = folder if folder and usual_role(folder) != HEALTHY else DEFECT
            shapes = [
                rectangle(_class_of(value, names, path) if names or len(values) > 1 else unnamed, corners)
                for value, corners in masks[path].marks
            ]
            annotations.append(Annotation(photo, path, shapes, masks[path].size, is_mask=True))
    return inventory.with_the_rest(labelled_files(annotations), found.photos)


def _class_of(value: int, names: Dict[int, str], path: str) -> str:
    text = f"colour {value - _COLOUR:06x}" if value & _COLOUR else f"value {value}"
    classes = set(filter(None, names.values()))
    if not names:
        return text
    if value in names or (value == _WHITE and len(classes) == 1):
        return names.get(value) or classes.pop()
    raise RailedgeError(f"The mask {path} has the {text}, which the set's list of classes lacks. Add it there.")


def _listed_names(inventory: Inventory) -> Dict[int, str]:
    """Return the class of each pixel value, if the set lists them. The background has the empty name."""
    lists = {os.path.basename(path).lower(): path for path in inventory.files(".txt", ".csv")}
    path = next((lists[name] for name in _NAME_LISTS if name in lists), None)
    if path is None:
        return {}
    with reading(path, "list of a mask's classes"):
        names = dict(_names(path))
    names = {value: "" if _is_background(name) else name for value, name in names.items()}
    # Unless the list calls another value the background, black is that, under whatever name.
    return names if "" in names.values() else {**names, **{value: "" for value in (0, _COLOUR) if value in names}}


def _is_background(name: str) -> bool:
    return class_key(name) in _BACKGROUNDS or usual_role(name) == HEALTHY


def _names(path: str) -> Iterator[Tuple[int, str]]:
    text = read_text(path)
    if path.lower().endswith(".csv"):  # Roboflow's
        for row in read_table(path, text, {"pixelvalue": ("value",), "class": ("name",)}, ("pixelvalue", "class")):
            if not row.cells["class"]:
                raise row.error("the value has no class. Fill it in")
            yield int(row.number("pixelvalue")), row.cells["class"]
        return
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
    lines = [line for line in lines if line != "__ignore__"]  # LabelMe's first line, which has the value -1
    # A list that leaves out the background starts at 1.
    first = int(bool(lines) and ":" not in lines[0] and not _is_background(lines[0]))
    for index, line in enumerate(lines, first):
        name, _, rest = line.partition(":")  # CVAT's name:R,G,B::
        yield index, name.strip()
        colour = re.match(r"\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)", rest)
        if colour:
            yield _COLOUR | int.from_bytes(bytes(map(int, colour.groups())), "big"), name.strip()


def _read(path: str, names: Dict[int, str]) -> _Mask:
    try:
        values = _pixel_values(path, by_colour=any(value & _COLOUR for value in names))
    except (OSError, ValueError, SyntaxError, EOFError, UnreadableError) as error:
        raise RailedgeError(f"Cannot read the mask {path} ({brief(error)}). Copy it again.") from error
    marks, covered = [], 0
    for value in np.unique(values).tolist():
        if names.get(value, value not in (0, _COLOUR)):
            marked = (values == value).astype(np.uint8)
            marks += [(value, corners) for corners in _boxes_around(marked)]
            covered += int(marked.sum())
    return _Mask((values.shape[1], values.shape[0]), marks, covered / values.size)


def _pixel_values(path: str, by_colour: bool) -> np.ndarray:
    with open(path, "rb") as file, opened(file) as image:
        is_lossy = image.format == "JPEG"
        if image.mode == "P" and not by_colour:
            indexes = np.asarray(image)
            # Pascal VOC outlines each mark in the last index, which is no class.
            return np.where(indexes == 255, 0, indexes) if ((indexes > 0) & (indexes < 255)).any() else indexes
        if image.mode.startswith("I"):
            return np.asarray(image)
        pixels = np.asarray(image.convert("RGBA")).astype(np.int32)
        is_grey = image.mode in ("1", "L") or not (by_colour or np.ptp(pixels[:, :, :3], axis=2).any())
    levels, alpha = pixels[:, :, :3].max(axis=2), pixels[:, :, 3]
    if not alpha.all():  # painted on a clear layer, perhaps in black
        levels = np.where(alpha > 0, levels, 0) if levels[alpha > 0].any() else alpha
    colours = _COLOUR | pixels[:, :, 0] << 16 | pixels[:, :, 1] << 8 | pixels[:, :, 2]
    values = levels if is_grey else np.where(levels > 0, colours, _COLOUR)
    if is_lossy or _has_soft_edges(values):
        return np.where(levels > max(int(levels.max()) // 2, _MOST_VALUES), _WHITE, 0)
    return values


def _has_soft_edges(values: np.ndarray) -> bool:
    """Tell whether a mask was smoothed, which leaves a fringe of many values that fill no area of their own."""
    present = np.unique(values)
    inside = values[1:, 1:]
    flat = np.unique(inside[(inside == values[1:, :-1]) & (inside == values[:-1, 1:])])
    return len(present) > _MOST_VALUES or len(present) - len(flat) > 2


def _boxes_around(marked: np.ndarray) -> Iterator[Corners]:
    reach = 1 + int(_JOINED_WITHIN * max(marked.shape))
    count, groups, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(marked, np.ones((reach, reach), np.uint8)))
    for group in range(1, count):
        x, y, width, height = stats[group, :4].tolist()
        area = slice(y, y + height), slice(x, x + width)
        left, top, width, height = cv2.boundingRect(marked[area] * (groups[area] == group))
        yield x + left, y + top, x + left + width, y + top + height
