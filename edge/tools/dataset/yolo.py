"""This module reads boxes and polygons from YOLO's text files."""

import logging
import os
import re
from typing import Any, Dict, Iterator, List, Optional, Tuple

from edge.core.text import read_text
from edge.input.files import PHOTO_SUFFIXES, VIDEO_SUFFIXES, suffix
from edge.tools.dataset.folders import entries, pictures_below, subfolders
from edge.tools.dataset.inventory import warn_of_no_label_file
from edge.tools.dataset.sample import UNLABELLED, Box, LabelledFile, Splits, is_unlabelled, split_among, split_named
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_MAX_YAML_BYTES = 200_000
_OVERHANG = 0.5  # tools let a box run past the edge, but a number far past it is in pixels


def find_description(root: str) -> Optional[str]:
    """Return the path of data.yaml, or failing that of a plain list of the classes."""
    described = [name for name in entries(root) if suffix(name) in (".yaml", ".yml")]
    for name in sorted(described, key=lambda name: not name.lower().startswith("data")):
        path = os.path.join(root, name)
        if name.lower().startswith("data") or re.search(r"(?im)^names\s*:", read_text(path, _MAX_YAML_BYTES)):
            return path
    split_folders = [name for name in subfolders(root) if split_named(name)]
    has_labels = any(name.lower() in ("labels", "obj.data") or suffix(name) in PHOTO_SUFFIXES for name in entries(root))
    folders = ["", "labels", "labels/train", *split_folders] if has_labels or split_folders else []
    paths = (os.path.join(root, folder, name) for folder in folders for name in _NAME_LISTS)
    lists = list(filter(os.path.isfile, paths))
    for other in (each for each in lists[1:] if os.path.basename(each) == os.path.basename(lists[0])):
        if read_text(other).split() != read_text(lists[0]).split():
            raise RailedgeError(f"{lists[0]} and {other} list different classes. Export the set again, in one piece.")
    return lists[0] if lists else None


def read_yolo(root: str, description: str) -> Splits:
    if suffix(description) in (".yaml", ".yml"):
        settings = _settings(description)
    else:
        settings = {"names": read_text(description).strip().splitlines()}
    names = _names(settings, description)
    splits: Splits = {}
    labelled, unlabelled = set(), []
    for split, path in list(_listed(root, settings, description)) or _found(root):
        labels = _labels_of(path)
        labelled |= {split} if labels else set()
        is_left_out = not labels and is_unlabelled(os.path.basename(os.path.dirname(path)))
        unlabelled += [] if labels or is_left_out else [(split, path)]
        boxes = tuple(_boxes(labels, names, "kpt_shape" in settings)) if labels else ()
        splits.setdefault(split, []).append(
            LabelledFile(path, os.path.basename(path), UNLABELLED if is_left_out else None, boxes)
        )
    if not labelled:
        raise RailedgeError(f"No photo of {description} has labels. Put labels/NAME.txt beside images/NAME.jpg.")
    for split in splits.keys() - labelled:
        log.warning("The %s split is left out: it has no labels.", split)
    warn_of_no_label_file([path for split, path in unlabelled if split in labelled])
    return {split: samples for split, samples in splits.items() if split in labelled}


def _settings(path: str) -> Dict[str, Any]:
    import yaml

    try:
        # This loader keeps every value as text, so that a class `no` stays one.
        settings = yaml.load(read_text(path, _MAX_YAML_BYTES).expandtabs(2).replace("\xa0", " "), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise RailedgeError(f"{path} is not valid YAML ({brief(error)}). Correct it.") from error
    return {key.lower(): value for key, value in settings.items()} if isinstance(settings, dict) else {}


def _names(settings: Dict[str, Any], path: str) -> Dict[str, str]:
    names = settings.get("names")
    names = {str(number): name for number, name in enumerate(names)} if isinstance(names, list) else names
    if not (names and isinstance(names, dict) and all(isinstance(each, str) and each for each in names.values())):
        raise RailedgeError(f"{path} does not name its classes. Add a list like `names: [crack, joint]`.")
    return {number: name.strip() for number, name in names.items()}


def _listed(root: str, settings: Dict[str, Any], description: str) -> Iterator[Tuple[str, str]]:
    bases = [root, _locate([root], str(settings.get("path", ""))) or root]
    for key, value in settings.items():
        split = split_named(key)
        for written in (value if isinstance(value, list) else [value]) if split and value else ():
            found = _locate(bases[::-1], str(written))
            if found is None:
                log.warning("%s lists %s for %s, which is not there.", description, written, key)
            elif os.path.isdir(found):
                yield from ((str(split), path) for path in _photos(found))
            else:
                lines = filter(None, map(str.strip, read_text(found).splitlines()))
                yield from ((str(split), _locate([os.path.dirname(found), *bases], line) or line) for line in lines)


def _locate(bases: List[str], written: str) -> Optional[str]:
    """Return the longest end of a path that exists, since such paths often start too high or on another machine."""
    parts = [part for part in re.split(r"[\\/]", written) if part not in ("", ".")]
    tails = [os.path.join(*parts[start:]) for start in range(len(parts)) if parts[start] != ".."]
    paths = [os.path.join(base, tail) for tail in tails for base in bases]
    as_written = [os.path.join(base, written) for base in bases if written]
    return next(filter(os.path.exists, paths + as_written), None)


def _found(root: str) -> List[Tuple[str, str]]:
    return [(split_among(os.path.relpath(path, root).split(os.sep)[:-1]), path) for path in _photos(root)]


def _photos(folder: str) -> Iterator[str]:
    return (path for path in pictures_below(folder) if suffix(path) not in VIDEO_SUFFIXES)


def _labels_of(photo: str) -> Optional[str]:
    stem = os.path.splitext(os.path.abspath(photo))[0]
    last = list(re.finditer(r"(?i)(?<=[\\/])images(?=[\\/])", stem))[-1:]
    stems = [stem[: at.start()] + name + stem[at.end() :] for at in last for name in ("labels", "Labels")]
    return next(filter(os.path.isfile, (each + end for each in (*stems, stem) for end in (".txt", ".TXT"))), None)


def _boxes(path: str, names: Dict[str, str], has_keypoints: bool) -> Iterator[Box]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            values = _numbers(line.partition("#")[0])
            if len(values) == 6 and not has_keypoints and not (0 <= values[5] <= 1 or values[5] == round(values[5])):
                raise ValueError("its sixth number is no confidence. If it is an angle, give the four corners instead")
            if values:
                yield _box(values[:5] if has_keypoints or len(values) == 6 else values, names)
        except ValueError as error:
            raise RailedgeError(f"{path}, line {number}: {error}. Write `class x y width height`.") from None


def _numbers(line: str) -> List[float]:
    cells = [cell.strip(',"') for cell in re.split(r"[\s;]+", line.strip(" ,;\t"))]
    cells = cells[0].split(",") if len(cells) == 1 else cells
    try:
        return [float(cell.replace(",", ".")) for cell in cells if cell]
    except ValueError:
        raise ValueError("it holds something other than numbers") from None


def _box(values: List[float], names: Dict[str, str]) -> Box:
    index, *shape = values
    if len(shape) < 4 or len(shape) % 2:
        raise ValueError(f"{len(values)} numbers are neither a box nor a polygon")
    if f"{abs(index) if index == 0 else index:g}" not in names:
        raise ValueError(f"there is no class {index:g} among the {len(names)} names")
    if not all(-_OVERHANG <= value <= 1 + _OVERHANG for value in shape):
        raise ValueError("its numbers are not shares of the picture, from 0 to 1")
    xs, ys = shape[::2], shape[1::2]
    if len(shape) == 4:
        xs, ys = ([centre - size / 2, centre + size / 2] for centre, size in (xs, ys))
    return Box(names[str(int(index))], min(xs), min(ys), max(xs), max(ys))
