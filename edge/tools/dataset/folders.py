"""This module reads a folder for each class, with split folders around or inside them, or none."""

import os
import re
from typing import Iterator, List, Optional, Tuple

from edge.input.files import VIDEO_SUFFIXES, is_hidden, suffix, walk
from edge.tools.dataset.sample import TRAIN, UNSPLIT, LabelledFile, Splits, split_among, split_named
from engines.errors import RailedgeError, brief


def entries(folder: str) -> List[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not is_hidden(name))
    except OSError as error:
        raise RailedgeError(f"Cannot list {folder} ({brief(error)}). Give a folder of labelled photos.") from error


def subfolders(folder: str) -> List[str]:
    return [name for name in entries(folder) if os.path.isdir(os.path.join(folder, name))]


def pictures_below(folder: str) -> Iterator[str]:
    for found in walk(folder):
        if isinstance(found, OSError):
            raise RailedgeError(f"Cannot list {found.filename} ({brief(found)}). Check its permissions.")
        yield found


def read_folders(root: str) -> Splits:
    splits: Splits = {}
    for outer, label, folder in _class_folders(root):
        for path in pictures_below(folder):
            name = path[len(folder) + 1 :]
            split = outer or (split_among(name.split(os.sep)[:1]) if os.sep in name else UNSPLIT)
            recording = path if suffix(path) in VIDEO_SUFFIXES else ""
            splits.setdefault(split, []).append(LabelledFile(path, name, label, (), recording))
    return splits


def _class_folders(root: str) -> Iterator[Tuple[Optional[str], str, str]]:
    """Yield the split that lies around each class folder, its class and its path."""
    split_of = {name: split_folder(root, name) for name in subfolders(root)}
    for name, split in split_of.items():
        folder = os.path.join(root, name)
        if split:
            inside = subfolders(folder)
            # An archive that was unpacked into a folder of its own name, or train/images/CLASS.
            if inside in ([name], ["images"]) and subfolders(os.path.join(folder, inside[0])):
                folder = os.path.join(folder, inside[0])
            yield from ((split, label, os.path.join(folder, label)) for label in subfolders(folder))
        elif TRAIN not in split_of.values():
            yield None, name, folder


def split_folder(root: str, name: str) -> Optional[str]:
    """Return the split that a folder is.

    `seg_train` is one only if it holds folders, since `test_weld` may be a class.
    """
    in_words = split_among(re.split(r"[\W_]", name))
    return split_named(name) or (in_words if in_words != UNSPLIT and subfolders(os.path.join(root, name)) else None)
