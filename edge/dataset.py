"""Labelled photos in a folder per class, with or without split folders around them."""

import os
from typing import Dict, List, NamedTuple

from edge.sources.files import VIDEO_SUFFIXES, is_hidden, suffix, walk
from engines.errors import RailedgeError, brief

UNSPLIT = "all"
_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_LAYOUT = "Use DATA/CLASS/photo.jpg, or DATA/train/CLASS/photo.jpg beside DATA/val/CLASS/photo.jpg."


class Sample(NamedTuple):
    path: str
    label: str


def class_key(name: str) -> str:
    """`Light Wear` and `light_wear` are one class."""
    return "".join(letter for letter in name.casefold() if letter not in " _-")


def read_splits(root: str) -> Dict[str, List[Sample]]:
    """The samples under `train`, `val` and `test`, or under UNSPLIT."""
    folders = _subfolders(root)
    split_folders = [name for name in folders if name.lower() in _SPLIT_NAMES]
    splits: Dict[str, List[Sample]] = {}
    for name in split_folders:
        splits.setdefault(_SPLIT_NAMES[name.lower()], []).extend(_read_classes(os.path.join(root, name)))
    if not split_folders:
        splits[UNSPLIT] = _read_classes(root)
    splits = {name: samples for name, samples in splits.items() if samples}
    if not splits:
        raise RailedgeError(f"{root} holds no class folder with photos in it. {_LAYOUT}")
    if all(sample.label.lower() == "images" for samples in splits.values() for sample in samples):
        raise RailedgeError(f"{root} looks like a set with boxes, not a folder per class. {_LAYOUT}")
    return splits


def _subfolders(folder: str) -> List[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise RailedgeError(f"Cannot list {folder} ({brief(error)}). Give a folder with a folder per class.") from error
    return [name for name in names if not is_hidden(name) and os.path.isdir(os.path.join(folder, name))]


def _read_classes(folder: str) -> List[Sample]:
    samples = []
    for name in _subfolders(folder):
        for found in walk(os.path.join(folder, name)):
            if isinstance(found, OSError):
                raise RailedgeError(f"Cannot list {found.filename} ({brief(found)}). Check its permissions.")
            if suffix(found) not in VIDEO_SUFFIXES:
                samples.append(Sample(found, name))
    return samples
