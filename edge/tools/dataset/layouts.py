"""This module tells a set's layout from what its folder holds."""

import logging
import os
from typing import List, Mapping, Sequence

from edge.core.classes import class_key
from edge.input.files import suffix
from edge.survey.schema import DATABASE
from edge.tools.dataset.coco import find_annotations, read_coco
from edge.tools.dataset.folders import read_folders, split_folder, subfolders
from edge.tools.dataset.reviewed import read_reviewed
from edge.tools.dataset.sample import IGNORED, Splits, labels_of, renamed
from edge.tools.dataset.yolo import find_description, read_yolo
from engines.errors import RailedgeError

log = logging.getLogger(__name__)

_LAYOUT = "Use DATA/CLASS/photo.jpg, or DATA/train/CLASS/photo.jpg beside DATA/val/CLASS/photo.jpg."
_NOT_CLASSES = ("unknown", "ignore", "ignored")


def read_sets(roots: Sequence[str], new_names: Mapping[str, str]) -> List[Splits]:
    """Read each set and rename its classes. Boxes called `unknown` are ignored, unless `new_names` says otherwise."""
    sets = [_checked(root) for root in roots]
    samples = [sample for splits in sets for each in splits.values() for sample in each]
    found = {class_key(label) for sample in samples for label in labels_of(sample)}
    for name in new_names:
        if class_key(name) not in found and "," not in name:
            log.warning("The data has no class %s to rename or ignore.", name)
    defaults = dict.fromkeys(_NOT_CLASSES, IGNORED)
    return [
        {
            name: renamed(each, new_names if each[0].label else {**defaults, **new_names})
            for name, each in splits.items()
        }
        for splits in sets
    ]


def is_survey(data: str) -> bool:
    return os.path.isfile(os.path.join(data, DATABASE))


def _checked(data: str) -> Splits:
    splits = {name: samples for name, samples in _read(data).items() if samples}
    if not splits:
        raise RailedgeError(f"{data} holds no class folder with photos in it. {_LAYOUT}")
    samples = [sample for each in splits.values() for sample in each]
    if {class_key(label) for sample in samples for label in labels_of(sample)} == {"images"}:
        raise RailedgeError(f"{data} looks like a set with boxes, but names no classes. Add its data.yaml.")
    return splits


def _read(data: str) -> Splits:
    if os.path.isfile(data) and suffix(data) in (".yaml", ".yml"):
        return read_yolo(os.path.dirname(data) or ".", data)
    if os.path.isfile(data) and suffix(data) == ".json":
        folder = os.path.dirname(os.path.abspath(data))
        return read_coco(os.path.dirname(folder) if os.path.basename(folder) == "annotations" else folder, [data])
    if is_survey(data):
        return read_reviewed(data)
    description = find_description(data)
    if description:
        return read_yolo(data, description)
    annotations = find_annotations(data)
    if annotations:
        return read_coco(data, annotations)
    inside = subfolders(data)
    if len(inside) == 1 and not split_folder(data, inside[0]) and subfolders(os.path.join(data, inside[0])):
        return _read(os.path.join(data, inside[0]))  # an archive's own top folder
    return read_folders(data)
