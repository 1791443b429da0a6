"""This module tells a set's masks from its photos, and pairs them."""

import collections
import logging
import os
import re
from typing import Dict, List, NamedTuple, Optional, Pattern, Set

import numpy as np

from edge.core.classes import class_key
from edge.core.frame import UnreadableError
from edge.input.files import suffix
from edge.input.photo.reader import read_photo
from edge.tools.dataset.inventory import Inventory, stem
from edge.tools.dataset.sample import split_named
from engines.errors import RailedgeError

log = logging.getLogger(__name__)

_WORDS = r"masks?|gt|ground[\W_]?truths?|labels?|annotations?|anno?|segmentation(class)?"
_MASK_FOLDER = re.compile(rf"(.*[\W_])?({_WORDS})([\W_].*)?", re.IGNORECASE)
_MASK_ENDING = re.compile(rf"(\.jpe?g|\.png)?[\W_]({_WORDS}|seg)$|^(mask|gt|label)[\W_]")
_OTHER_RENDERING = re.compile("segmentationobject.*|.*visuali[sz]ation")
_MOST_VALUES = 16
_LOSSLESS = (".png", ".bmp", ".tif", ".tiff", ".pgm")


class MaskedSet(NamedTuple):
    """This holds a set's photos without its masks, and the masks of each photo that has any."""

    photos: List[str]
    masks: Dict[str, List[str]]


def find_masks(inventory: Inventory) -> MaskedSet:
    """Pair masks with photos. A mask is named like its photo, and known by its ending, folder or pixels."""
    pictures = [path for path in inventory.photos if not _is_in(inventory, path, _OTHER_RENDERING)]
    named = {path for path in pictures if _is_in(inventory, path, _MASK_FOLDER)}
    # Where every picture is in such a folder, like `labels_2024`, its name says nothing.
    suspects = named if len(named) < len(pictures) else set()
    suspects = suspects | {path for path in pictures if _MASK_ENDING.search(stem(path))}
    suspects = suspects or _masks_by_their_pixels(inventory, pictures)
    photos = [path for path in pictures if path not in suspects]
    is_photo, masks, orphans = set(photos), collections.defaultdict(list), []
    for mask in sorted(suspects):
        stems = (stem(mask), _MASK_ENDING.sub("", stem(mask)), stem(stem(mask)))
        found = ([photo for photo in inventory.photos_with_stem(each) if photo in is_photo] for each in stems)
        own = inventory.nearest(next(filter(None, found), []), mask)
        if not own:
            orphans.append(mask)
        elif len(own) == 1:
            masks[own[0]].append(mask)
        elif _looks_like_a_mask(mask):
            raise RailedgeError(f"The mask {mask} may be that of {own[0]} or {own[1]}. Name the photos apart.")
    if not any(_looks_like_a_mask(each[0]) for each in list(masks.values())[:5]):
        return MaskedSet(inventory.photos, {})
    if orphans:
        log.warning("%d masks have no photo of their name, and are left out: %s, ...", len(orphans), orphans[0])
    return MaskedSet(photos, dict(masks))


def class_folder_of(inventory: Inventory, mask: str, photo: str) -> Optional[str]:
    """Return `crack` for a mask in `masks/crack`, unless that folder only repeats one of its photo's."""
    *outer, folder = ["", *inventory.folders_of(mask)]
    is_other = split_named(folder) or _MASK_FOLDER.fullmatch(folder) or folder in inventory.folders_of(photo)
    return folder if not is_other and any(map(_MASK_FOLDER.fullmatch, outer)) else None


def _is_in(inventory: Inventory, path: str, folder: Pattern[str]) -> bool:
    return any(folder.fullmatch(name) or folder.fullmatch(class_key(name)) for name in inventory.folders_of(path))


def _masks_by_their_pixels(inventory: Inventory, pictures: List[str]) -> Set[str]:
    """Return each folder's pictures of one format whose first few look like masks, and are named like photos."""
    groups = collections.defaultdict(list)
    for path in pictures:
        groups[os.path.dirname(path), suffix(path)].append(path)

    def is_mask(path: str) -> bool:
        if suffix(path) not in _LOSSLESS:
            return False
        twins = [each for each in inventory.photos_with_stem(stem(path)) if each != path][:3]
        return bool(twins) and _looks_like_a_mask(path) and not all(map(_looks_like_a_mask, twins))

    return {path for paths in groups.values() if all(map(is_mask, paths[:5])) for path in paths}


def _looks_like_a_mask(path: str) -> bool:
    """Tell whether a picture has a few flat values, or is all but black and white."""
    try:
        grey = read_photo(path, grey=True).pixels
    except UnreadableError:
        return False
    counts = np.bincount(grey.ravel(), minlength=256)
    is_black_and_white = counts[240:].any() and counts[16:240].sum() < 0.05 * grey.size
    return bool(np.count_nonzero(counts) <= _MOST_VALUES or is_black_and_white)
