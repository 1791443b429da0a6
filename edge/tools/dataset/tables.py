"""This module reads labels from CSV: a row for each box, a class for each photo, or a column for each class."""

import collections
import logging
import os
import re
from typing import Dict, List, Optional, Sequence, Set

from edge.core.classes import class_key
from edge.core.text import Row, read_table, read_text
from edge.tools.dataset.foreign import start_of
from edge.tools.dataset.inventory import Inventory
from edge.tools.dataset.sample import UNLABELLED, UNSPLIT, LabelledFile, Splits, split_among
from edge.tools.dataset.shapes import Annotation, labelled_files, reading, rectangle, stated_size
from engines.errors import RailedgeError

log = logging.getLogger(__name__)

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_COLUMNS: Dict[str, Sequence[str]] = {
    "filename": ("file", "image", "imagename", "imagefile", "imagepath", "filepath", "path", "photo", "imageid"),
    "class": ("label", "classname", "labelname", "category"),
    **dict.fromkeys(_CORNERS, ()),
    "width": ("imagewidth",),
    "height": ("imageheight",),
    "split": ("subset",),
}
_NAMES_PHOTOS = re.compile(r"\.(jpe?g|png|bmp|tiff?|webp|hei[cf])\b", re.IGNORECASE)
_USUAL_NAME = re.compile("class|annotation|label|train|val|test", re.IGNORECASE)
_PHOTO_HEADING = re.compile("file|image|photo|path", re.IGNORECASE)
_OTHER_GEOMETRY = re.compile(r"[xy][012]?|[xy]cent(er|re)|c[xy]|left|bbox\w*|regionshapeattributes")
_RETINANET_ROW = re.compile(r"[^,\n]+\.\w+((,[\d.]+){4},[^,\d\n][^,\n]*|,{5}\r?)(\n|$)")  # such a table has no header
_MARKS = {"1": True, "1.0": True, "1,0": True, "true": True, "0": False, "0.0": False, "0,0": False, "false": False}


def read_tables(inventory: Inventory, paths: Optional[List[str]] = None) -> Optional[Splits]:
    """Read `paths`, or else the set's own tables. Return None if it has none, or if class folders give its labels."""
    paths = _label_tables(inventory) if paths is None else paths
    annotations: List[Annotation] = []
    classified: List[LabelledFile] = []
    split_of: Dict[str, str] = {}
    for path in paths:
        rows_of: Dict[str, List[Row]] = collections.defaultdict(list)
        with reading(path, "CSV"):
            for row in _rows(path):
                if not row.cells["filename"]:
                    raise row.error("it names no photo. Fill in the filename")
                rows_of[inventory.photo_named(row.cells["filename"], path)].append(row)
            for photo, rows in rows_of.items():
                split_of[photo] = _split(rows[0], photo, inventory)
                if set(_CORNERS) & rows[0].cells.keys():
                    annotations.append(_annotation(photo, rows))
                else:
                    classified.append(LabelledFile(photo, os.path.basename(photo), _one_class(rows)))
    if annotations:  # a table of boxes has no row for a photo with none
        return inventory.with_the_rest(labelled_files(annotations) + classified, inventory.photos, split_of)
    unlisted = [photo for photo in inventory.photos if photo not in split_of] if classified else []
    classified += [LabelledFile(photo, os.path.basename(photo), UNLABELLED) for photo in unlisted]
    return inventory.with_the_rest(classified, (), split_of) or None


def _label_tables(inventory: Inventory) -> List[str]:
    """Tell the tables of labels from flight logs, and from lists that only repeat the class folders."""
    paths = [path for path in inventory.files(".csv", ".tsv") if _NAMES_PHOTOS.search(start_of(path))]
    named = [path for path in inventory.files(".csv", ".tsv") if _USUAL_NAME.search(os.path.basename(path))]
    paths = [path for path in named if path in paths or _PHOTO_HEADING.search(start_of(path))] or paths
    folders = set(map(class_key, inventory.folder_classes(inventory.photos).values()))
    return [path for path in paths if not folders or _says_more_than(folders, path)]


def _says_more_than(folders: Set[str], path: str) -> bool:
    """Tell whether a table has classed boxes, or names classes that are not the folders'."""
    try:
        rows = _rows(path)
        if rows and {"class", *_CORNERS} <= rows[0].cells.keys():
            return True
        classes = {class_key(name) for row in rows for name in _classes(row)}
    except RailedgeError:
        return False
    return not classes & folders and not all(name.isdigit() for name in classes)


def _rows(path: str) -> List[Row]:
    """Read a table. In one with a column for each class, columns that hold mostly other things are dropped."""
    text = read_text(path)
    header = f"filename,{','.join(_CORNERS)},class\n" if _RETINANET_ROW.match(text.lstrip()) else ""
    rows = list(read_table(path, header + text, _COLUMNS, ["filename"], keep_others=True))
    rows = [row._replace(line=row.line - 1) for row in rows] if header else rows
    others = [name for name in rows[0].cells if name not in _COLUMNS] if rows else []
    if any(_OTHER_GEOMETRY.fullmatch(class_key(name)) for name in others) and "xmin" not in rows[0].cells:
        raise rows[0].error(f"its boxes are not in the columns {', '.join(_CORNERS)}. Give them so, in pixels")
    for name in others:
        if sum(row.cells[name].lower() not in _MARKS for row in rows if row.cells[name]) * 2 > len(rows):
            for row in rows:
                del row.cells[name]
    return rows


def _split(row: Row, photo: str, inventory: Inventory) -> str:
    split = split_among([row.cells.get("split", ""), *inventory.folders_of(photo)])
    return inventory.split_of_label_file(row.path) if split == UNSPLIT else split


def _annotation(photo: str, rows: List[Row]) -> Annotation:
    missing = [name for name in ("class", *_CORNERS) if name not in rows[0].cells]
    if missing:
        raise rows[0].error(f"the table has boxes, but no column {missing[0]}. Add it")
    shapes = []
    for row in (row for row in rows if any(row.cells[name] for name in _CORNERS)):
        if not row.cells["class"]:
            raise row.error("the box has no class. Fill it in")
        shapes.append(rectangle(row.cells["class"], [row.number(name) for name in _CORNERS]))
    size = [rows[0].number(name) if rows[0].cells.get(name) else 0 for name in ("width", "height")]
    if shapes and size == [max(axis) - min(axis) for axis in zip(*shapes[0].points)]:
        size = [0, 0]  # these columns may be the box's own
    return Annotation(photo, rows[0].path, shapes, stated_size(*size))


def _one_class(rows: List[Row]) -> str:
    names = list({class_key(name): name for row in rows for name in _classes(row)}.values())
    if len(names) > 1:
        log.warning("%s is both %s. A photo has one class.", rows[0].cells["filename"], " and ".join(names))
    return names[0] if len(names) == 1 else UNLABELLED


def _classes(row: Row) -> List[str]:
    if "class" in row.cells:
        return [row.cells["class"]] if row.cells["class"] else []
    others = {name: cell.lower() for name, cell in row.cells.items() if name not in _COLUMNS}
    if not others or any(cell and cell not in _MARKS for cell in others.values()):
        raise row.error("it gives no class. Add a column `class`, or a column of 0 and 1 for each class")
    return [name for name, cell in others.items() if _MARKS.get(cell)]
