"""This module exports a survey's reviewed pictures as a YOLO or COCO set, which a labelling tool can import."""

import io
import json
import logging
import zipfile
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

import simplejpeg
import yaml

from edge.core.classes import HEALTHY, class_key, usual_role
from edge.core.files import write_file
from edge.survey.pictures import LONGEST_SIDE
from edge.survey.reader import Survey
from engines.durable import new_folder
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)

Files = Dict[str, bytes]  # by their path within the set


class _Reviewed(NamedTuple):
    name: str
    jpeg: bytes
    size: Tuple[int, int]
    label: Optional[str]  # None for sound track, which has no box
    box: Tuple[float, float, float, float]  # x, y, width and height, in pixels


def export_labels(survey: Survey, kind: str, target: Path) -> None:
    """Write the set, of the kind `yolo` or `coco`, as a zip if `target` ends so, and otherwise as a new folder."""
    is_zip = target.suffix.lower() == ".zip"
    if not is_zip and target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise RailedgeError(f"{target} exists, and may hold labels that were edited. Give --{kind} a new folder.")
    roles = {class_key(name): role for name, role in survey.classes}
    pictures = _reviewed(survey, roles)
    # The model's classes are all listed, so that the numbers agree between the surveys of one model.
    known = [name for name, role in survey.classes if role != HEALTHY]
    classes = known + sorted({each.label for each in pictures if each.label and each.label not in known})
    files = {"yolo": _yolo, "coco": _coco}[kind](pictures, classes)
    if is_zip:
        write_file(target, _zipped(files))
    else:
        _write_folder(target, files)


def _reviewed(survey: Survey, roles: Dict[str, str]) -> List[_Reviewed]:
    items = [item for item in survey.items if item["reviewed_class"]]
    pictures = list(filter(None, (_picture(survey, item, roles) for item in items)))
    if not pictures:
        folder = survey.folder
        raise RailedgeError(f"No picture of the survey {folder} is reviewed. Label some: edge-report {folder} --serve")
    if len(pictures) < len(items):
        log.warning("%d reviewed findings have no readable picture, and are left out.", len(items) - len(pictures))
    return pictures


def _picture(survey: Survey, item: Dict[str, Any], roles: Dict[str, str]) -> Optional[_Reviewed]:
    try:
        jpeg = (survey.folder / item["picture"]).read_bytes() if item["picture"] else b""
        height, width, _, _ = simplejpeg.decode_jpeg_header(jpeg)
    except (OSError, ValueError):
        return None
    label, mark = item["reviewed_class"], survey.marks.get(item["uid"])
    is_sound = roles.get(class_key(label), usual_role(label)) == HEALTHY
    box = 0.0, 0.0, float(width), float(height)
    if mark and mark.outline and max(width, height) < LONGEST_SIDE:  # a larger one was shrunk after it was outlined
        xs, ys = zip(*mark.outline)
        left, top = max(0, min(min(xs), width - 1)), max(0, min(min(ys), height - 1))
        box = left, top, max(1, min(width, max(xs)) - left), max(1, min(height, max(ys)) - top)
    name = f"{survey.identity}-{Path(item['picture']).stem}"
    return _Reviewed(name, jpeg, (width, height), None if is_sound else label, box)


def _yolo(pictures: List[_Reviewed], classes: List[str]) -> Files:
    images = {f"images/train/{each.name}.jpg": each.jpeg for each in pictures}
    description = {"path": ".", "train": "train.txt", "names": dict(enumerate(classes))}
    texts = {
        "data.yaml": yaml.safe_dump(description, allow_unicode=True),
        "classes.txt": "".join(f"{name}\n" for name in classes),
        "train.txt": "".join(f"{path}\n" for path in images),
    }
    for each in pictures:
        (x, y, width, height), (across, down) = each.box, each.size
        shares = (x + width / 2) / across, (y + height / 2) / down, width / across, height / down
        line = "{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(classes.index(each.label), *shares) if each.label else ""
        texts[f"labels/train/{each.name}.txt"] = line
    return {**images, **{path: text.encode() for path, text in texts.items()}}


def _coco(pictures: List[_Reviewed], classes: List[str]) -> Files:
    numbered = list(enumerate(pictures, 1))
    content = {
        "info": {"description": "Reviewed pictures of a railedge survey"},
        "licenses": [],
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes, 1)],
        "images": [
            {"id": number, "file_name": f"{each.name}.jpg", "width": each.size[0], "height": each.size[1]}
            for number, each in numbered
        ],
        "annotations": [
            {
                "id": number,
                "image_id": number,
                "category_id": 1 + classes.index(each.label),
                "bbox": each.box,
                "area": each.box[2] * each.box[3],
                "segmentation": [],
                "iscrowd": 0,
            }
            for number, each in numbered
            if each.label
        ],
    }
    images = {f"images/default/{each.name}.jpg": each.jpeg for each in pictures}
    return {**images, "annotations/instances_default.json": json.dumps(content, indent=1).encode()}


def _zipped(files: Files) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return packed.getvalue()


def _write_folder(target: Path, files: Files) -> None:
    try:
        with new_folder(target.resolve()) as folder:
            for path, content in files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
    except OSError as error:
        raise RailedgeError(f"Cannot write {target} ({brief(error)}). Check its folder and the free space.") from error
    log.info("Wrote %s.", target)
