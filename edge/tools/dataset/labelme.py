"""This module reads LabelMe's JSON, of which there is a file for each photo."""

import json
import math
import os
import re
from typing import Any, Dict, List, Optional

from edge.core.text import read_text
from edge.tools.dataset.foreign import start_of
from edge.tools.dataset.inventory import Inventory
from edge.tools.dataset.sample import LabelledFile, Splits
from edge.tools.dataset.shapes import Annotation, Shape, labelled_files, reading, rectangle, shape, stated_size

_MAX_BYTES = 200_000_000  # a file may hold its whole photo


def is_labelme(path: str) -> bool:
    return bool(re.search(r'"(shapes|imagePath|imageData)"\s*:', start_of(path)))


def read_labelme(inventory: Inventory) -> Optional[Splits]:
    """Return None if the set has no such file. One without a shape may give its photo a class by a flag."""
    paths = inventory.files(".json")
    if not any(map(is_labelme, paths)):
        return None
    annotations, flagged = [], []
    for path in (path for path in paths if inventory.has_photo_for(path) or is_labelme(path)):
        with reading(path, "LabelMe JSON"):
            data = json.loads(read_text(path, _MAX_BYTES))
            photo = inventory.photo_of_sidecar(path, data.get("imagePath"))
            shapes = [_shape(each) for each in data["shapes"] if each["label"] != "_background_"]
            flags = _flags(data)
            if len(flags) == 1 and not shapes:
                flagged.append(LabelledFile(photo, os.path.basename(photo), flags[0]))
            elif flags and not shapes:
                raise ValueError(f"it has the flags {' and '.join(flags)}, but a photo can have only one class")
            else:
                size = stated_size(data.get("imageWidth"), data.get("imageHeight"))
                annotations.append(Annotation(photo, path, shapes, size))
    return inventory.with_the_rest(labelled_files(annotations) + flagged, inventory.photos)


def _flags(data: Dict[str, Any]) -> List[str]:
    return [name for name, is_set in (data.get("flags") or {}).items() if is_set and name.strip()]


def _shape(item: Dict[str, Any]) -> Shape:
    outline = shape(item["label"], item["points"])
    if item.get("shape_type") != "circle":
        return outline
    (x, y), (edge_x, edge_y) = outline.points
    radius = math.hypot(edge_x - x, edge_y - y)
    return rectangle(outline.label, (x - radius, y - radius, x + radius, y + radius))
