"""This module defines a labelled file, and matches the names of classes and splits."""

import re
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from edge.core.classes import class_key
from engines.errors import RailedgeError

TRAIN, VAL, TEST, UNSPLIT = "train", "val", "test", "all"
IGNORED = ""  # the label of a box that is neither learned nor scored
UNLABELLED = "unlabelled"  # the label of a photo that nobody has labelled
_UNLABELLED = re.compile(
    r"((un|not|non)(labell?ed|annotated|classified|sorted)|nolabels?|tolabel|tobelabell?ed)(images?|photos?|data)?\d*"
)
_SPLIT = re.compile(
    r"(train|val|dev|eval|test)(?:ing|id|idation|uation|val)?(?:set|data|dataset|images|split)?(?:20\d\d)?"
)


class Box(NamedTuple):
    """A box is a labelled rectangle, in shares of the upright picture's width and height."""

    label: str
    left: float
    top: float
    right: float
    bottom: float


class LabelledFile(NamedTuple):
    """A labelled file is a photo or video with one class, or a photo with boxes."""

    path: str
    name: str  # its place in the set, without the class: neighbours in this order were taken together
    label: Optional[str]  # None if its boxes tell
    boxes: Tuple[Box, ...] = ()
    recording: str = ""  # the video that it comes from
    is_fastening: Optional[bool] = None  # only a survey knows
    outline: Tuple[Tuple[float, ...], ...] = ()  # of a survey's finding, as x and y in shares of the picture's sides


Splits = Dict[str, List[LabelledFile]]


def split_named(name: str) -> Optional[str]:
    match = _SPLIT.fullmatch(class_key(name))
    return match and {"dev": VAL, "eval": VAL}.get(match.group(1), match.group(1))


def split_among(names: Iterable[str]) -> str:
    return next(filter(None, map(split_named, names)), UNSPLIT)


def is_unlabelled(name: str) -> bool:
    """Tell whether a folder or class, like Roboflow's `Unlabeled`, holds the photos that nobody has labelled."""
    return bool(_UNLABELLED.fullmatch(class_key(name)))


def labels_of(sample: LabelledFile) -> List[str]:
    return [box.label for box in sample.boxes if box.label] if sample.label is None else [sample.label]


def renamed(
    samples: Iterable[LabelledFile], new_names: Mapping[str, str], box_defaults: Mapping[str, str]
) -> List[LabelledFile]:
    """Rename the classes of files and boxes. A file whose class becomes IGNORED is left out."""
    by_key = {class_key(old): new for old, new in new_names.items()}
    for_boxes = {**box_defaults, **by_key}

    changed = (
        sample._replace(
            label=sample.label and by_key.get(class_key(sample.label), sample.label),
            boxes=tuple(box._replace(label=for_boxes.get(class_key(box.label), box.label)) for box in sample.boxes),
        )
        for sample in samples
    )
    return [sample for sample in changed if sample.label != IGNORED]


def class_indexes(labels: Sequence[str], names: Sequence[str]) -> np.ndarray:
    index_of = {class_key(name): index for index, name in enumerate(names)}
    unknown = sorted({label for label in labels if class_key(label) not in index_of})
    if unknown:
        raise RailedgeError(
            f"The model has no class {', '.join(unknown)}. It has {', '.join(names)}. "
            "Give --rename OLD=NEW or --ignore CLASS."
        )
    return np.array([index_of[class_key(label)] for label in labels], int)
