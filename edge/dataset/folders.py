"""A folder for each class, with split folders around or inside them, or none."""

import os
from typing import Iterator, List

from edge.dataset.sample import UNSPLIT, Sample, Splits, split_among, split_named
from edge.sources.files import VIDEO_SUFFIXES, is_hidden, suffix, walk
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
    outer = [name for name in subfolders(root) if split_named(name)]
    for parent in outer or [""]:
        for label in subfolders(os.path.join(root, parent)):
            folder = os.path.join(root, parent, label)
            for path in pictures_below(folder):
                name = path[len(folder) + 1 :]
                split = split_named(parent) or (split_among(name.split(os.sep)[:1]) if os.sep in name else UNSPLIT)
                recording = path if suffix(path) in VIDEO_SUFFIXES else ""
                splits.setdefault(split, []).append(Sample(path, name, label, (), recording))
    return splits
