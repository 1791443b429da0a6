"""This module tells a set's layout from what its folder holds."""

import logging
import os
from typing import List, Mapping, Optional, Sequence

from edge.core.classes import class_key
from edge.input.files import suffix
from edge.survey.schema import DATABASE
from edge.tools.dataset.archive import OTHER_ARCHIVES, unpacked
from edge.tools.dataset.coco import find_annotations, read_coco
from edge.tools.dataset.folders import read_folders, split_folder, subfolders
from edge.tools.dataset.foreign import FOREIGN_SUFFIXES, foreign_format
from edge.tools.dataset.inventory import Inventory
from edge.tools.dataset.labelme import is_labelme, read_labelme
from edge.tools.dataset.mask_files import MaskedSet, find_masks
from edge.tools.dataset.masks import read_masks
from edge.tools.dataset.reviewed import read_reviewed
from edge.tools.dataset.sample import IGNORED, LabelledFile, Splits, is_unlabelled, labels_of, renamed
from edge.tools.dataset.tables import read_tables
from edge.tools.dataset.voc import read_voc
from edge.tools.dataset.yolo import find_description, read_yolo
from engines.errors import RailedgeError

log = logging.getLogger(__name__)

_LAYOUT = (
    "Use DATA/CLASS/photo.jpg, or DATA/train/CLASS/photo.jpg beside DATA/val/CLASS/photo.jpg. "
    "To label photos, run edge-infer on them with --out SURVEY, then edge-report SURVEY --serve."
)
_IGNORED_BOXES = dict.fromkeys(("unknown", "ignore", "ignored"), IGNORED)


def read_sets(roots: Sequence[str], new_names: Mapping[str, str]) -> List[Splits]:
    """Read each set and rename its classes.

    Boxes called `unknown` are ignored and unlabelled photos are left out, unless `new_names` gives them a class.
    """
    sets = [{name: samples for name, samples in _read(root).items() if samples} for root in roots]
    samples = [sample for splits in sets for each in splits.values() for sample in each]
    found = {class_key(label) for sample in samples for label in labels_of(sample)}
    for name in new_names:
        if class_key(name) not in found and "," not in name:
            log.warning("The data has no class %s to rename or ignore.", name)
    return [_named(root, splits, new_names) for root, splits in zip(roots, sets)]


def is_survey(data: str) -> bool:
    return os.path.isfile(os.path.join(data, DATABASE))


def _named(root: str, splits: Splits, new_names: Mapping[str, str]) -> Splits:
    given = set(map(class_key, new_names))

    def is_left_out(sample: LabelledFile) -> bool:
        return is_unlabelled(sample.label or "") and class_key(sample.label or "") not in given

    left_out = [sample for samples in splits.values() for sample in samples if is_left_out(sample)]
    if left_out:
        message = "%d photos have no label, and are left out: %s, ... To give them a class: --rename '%s=CLASS'"
        log.warning(message, len(left_out), left_out[0].path, left_out[0].label)
    kept = {name: [each for each in samples if not is_left_out(each)] for name, samples in splits.items()}
    if not any(kept.values()):
        raise RailedgeError(f"{root} holds no class folder with photos in it, and no label files. {_LAYOUT}")
    return {name: renamed(samples, new_names, _IGNORED_BOXES) for name, samples in kept.items() if samples}


def _read(data: str) -> Splits:
    if os.path.isfile(data):
        return _read_file(data)
    if is_survey(data):
        return read_reviewed(data)
    description, inventory = find_description(data), Inventory(data)
    if description and any(map(inventory.has_photo_for, inventory.files(".txt"))):
        return read_yolo(data, description)
    annotations = find_annotations(data)
    if annotations:
        return read_coco(inventory, annotations)
    inner = _wrapped_set(inventory)
    if inner:
        return _read(inner)
    splits = _read_label_files(inventory)
    if splits is None and description and not inventory.folder_classes(inventory.photos):
        return read_yolo(data, description)  # its photos lie outside its folder, or have no labels
    return _read_class_folders(inventory) if splits is None else splits


def _read_file(path: str) -> Splits:
    kind, folder = suffix(path), os.path.dirname(os.path.abspath(path))
    root = os.path.dirname(folder) if os.path.basename(folder).lower() in ("annotations", "labels") else folder
    _refuse_if_foreign(path)
    if kind == ".zip":
        return _read(unpacked(path))
    if kind in (".yaml", ".yml"):
        return read_yolo(os.path.dirname(path) or ".", path)
    if kind == ".json" and not is_labelme(path):
        return read_coco(Inventory(root), [path])
    if kind in (".csv", ".tsv"):
        return read_tables(Inventory(root), [path]) or {}
    if kind in OTHER_ARCHIVES:
        raise RailedgeError(f"{path} is an archive, but no zip. Unpack it, and give the folder.")
    raise RailedgeError(f"{path} is a single file. Give the folder that holds the photos and their labels.")


def _wrapped_set(inventory: Inventory) -> Optional[str]:
    """Return an archive's own top folder, or the one archive in a folder that holds no photo."""
    root, archives = inventory.root, inventory.files(".zip", *OTHER_ARCHIVES)
    if archives and not inventory.photos and not subfolders(root):
        if len(archives) > 1:
            raise RailedgeError(f"{root} holds several archives, like {archives[0]}. Give each as a set of its own.")
        return archives[0]
    inside = subfolders(root)
    if len(inside) != 1 or split_folder(root, inside[0]):
        return None
    inner = os.path.join(root, inside[0])
    beside = [path for path in (*inventory.photos, *inventory.files(".csv", ".xml")) if not inventory.folders_of(path)]
    is_a_set = subfolders(inner) or find_description(inner) or find_annotations(inner) or is_survey(inner)
    return inner if is_a_set and not beside else None


def _read_label_files(inventory: Inventory) -> Optional[Splits]:
    """Read the first format that the set has. Masks are told apart first, so that no format takes them for photos."""
    masked = find_masks(inventory)
    inventory.keep_only(masked.photos)
    splits = read_voc(inventory) or read_labelme(inventory)
    if not masked.masks:
        return splits or read_tables(inventory)
    if not splits:
        return read_masks(inventory, masked)
    # CVAT's Pascal VOC has its polygons only in the masks.
    boxed = {sample.path for samples in splits.values() for sample in samples if sample.boxes}
    unboxed = {photo: masks for photo, masks in masked.masks.items() if photo not in boxed}
    from_masks = read_masks(inventory, MaskedSet(list(unboxed), unboxed)) if unboxed else {}
    by_path = {sample.path: sample for samples in from_masks.values() for sample in samples if sample.boxes}
    return {name: [by_path.get(sample.path, sample) for sample in samples] for name, samples in splits.items()}


def _read_class_folders(inventory: Inventory) -> Splits:
    root, splits = inventory.root, read_folders(inventory.root)
    has_label_files = any(map(inventory.has_photo_for, inventory.files(".txt")))
    if not inventory.folder_classes(inventory.photos):
        for path in inventory.files(*FOREIGN_SUFFIXES):
            _refuse_if_foreign(path)
        if has_label_files:
            raise RailedgeError(f"{root} has YOLO label files, but names no classes. Add its data.yaml or classes.txt.")
    elif has_label_files:
        message = "The text files beside the photos are not read. If they hold YOLO boxes, put a data.yaml in %s."
        log.warning(message, root)
    classes = {class_key(sample.label or "") for samples in splits.values() for sample in samples}
    if "images" in classes and classes <= {"images", "masks", "labels", "annotations"}:
        raise RailedgeError(
            f"{root} looks like a set with boxes or masks, but no labels are found for its images. "
            "Add its label files, and name each mask like its photo."
        )
    used = {sample.path for samples in splits.values() for sample in samples}
    loose = [photo for photo in inventory.photos if photo not in used]
    if used and loose:
        log.warning("%d photos are in no class folder, and are left out: %s, ...", len(loose), loose[0])
    return splits


def _refuse_if_foreign(path: str) -> None:
    name = foreign_format(path)
    if name:
        raise RailedgeError(f"{path} is {name}, which is not read. Export the set as COCO, YOLO or Pascal VOC.")
