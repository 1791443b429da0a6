"""This module reads Pascal VOC's XML, of which there is a file for each photo, and the dialects that tools write."""

import math
import re
from typing import Optional
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from edge.core.text import read_bytes, read_text
from edge.tools.dataset.foreign import start_of
from edge.tools.dataset.inventory import Inventory
from edge.tools.dataset.sample import Splits
from edge.tools.dataset.shapes import Annotation, Shape, labelled_files, number, reading, rectangle, shape, stated_size

_MAX_BYTES = 20_000_000


def read_voc(inventory: Inventory) -> Optional[Splits]:
    """Return None if the set has no such file."""
    paths = inventory.files(".xml")
    if not any(map(_is_voc, paths)):
        return None
    annotations = []
    for path in (path for path in paths if inventory.has_photo_for(path) or _is_voc(path)):
        with reading(path, "Pascal VOC XML"):
            annotations.append(_annotation(_parsed(path), path, inventory))
    return inventory.with_the_rest(labelled_files(annotations), inventory.photos)


def _is_voc(path: str) -> bool:
    return bool(re.search(r"<(\w+:)?annotation[\s/>]", start_of(path), re.IGNORECASE))


class _WithoutDoctype(ElementTree.TreeBuilder):
    """This builder refuses a DOCTYPE, whose entities could make a small file unfold without end."""

    def doctype(self, *_: object) -> None:
        raise ValueError("it has a DOCTYPE")


def _parsed(path: str) -> Element:
    parser = ElementTree.XMLParser(target=_WithoutDoctype())
    try:
        root = ElementTree.fromstring(read_bytes(path, _MAX_BYTES).lstrip(), parser)
    except (ElementTree.ParseError, ValueError):
        # Its encoding may be undeclared, or unknown to the parser. As text it is either read or gets the remedy.
        parser = ElementTree.XMLParser(target=_WithoutDoctype())
        root = ElementTree.fromstring(read_text(path, _MAX_BYTES).lstrip(), parser)
    for element in root.iter():
        element.tag, element.text = element.tag.rpartition("}")[2].lower(), (element.text or "").strip()
    if root.tag != "annotation":
        raise KeyError("<annotation>")
    return root


def _annotation(root: Element, path: str, inventory: Inventory) -> Annotation:
    width = root.findtext("size/width") or root.findtext("imagesize/ncols")
    height = root.findtext("size/height") or root.findtext("imagesize/nrows")
    shapes = [_shape(each) for each in root.iter("object") if each.findtext("deleted") != "1"]
    photo = inventory.photo_of_sidecar(path, root.findtext("filename"))
    return Annotation(photo, path, shapes, stated_size(width, height))


def _text(element: Element, path: str) -> str:
    text = element.findtext(path)
    if not text:
        raise KeyError(f"<{path}>")
    return text


def _shape(item: Element) -> Shape:
    label = _text(item, "name")
    if item.find("robndbox/cx") is not None:  # roLabelImg's, with an angle in radians
        x, y, w, h, angle = (number(_text(item, f"robndbox/{name}")) for name in ("cx", "cy", "w", "h", "angle"))
        return rectangle(label, (x - w / 2, y - h / 2, x + w / 2, y + h / 2), math.degrees(angle))
    if item.find("bndbox") is None and item.find("polygon/pt") is not None:  # the first LabelMe's
        return shape(label, [(_text(point, "x"), _text(point, "y")) for point in item.iterfind("polygon/pt")])
    corners = [_text(item, f"bndbox/{name}") for name in ("xmin", "ymin", "xmax", "ymax")]
    return rectangle(label, corners, item.findtext("attributes/attribute[name='rotation']/value"))  # CVAT's degrees
