"""Each kind of head in `edge.model.heads` is fitted and stored by the module of the same name here."""

import importlib
from typing import TYPE_CHECKING

from edge.model.heads import HEAD_KINDS

if TYPE_CHECKING:
    from training.heads.base import TrainedHead

SOFTMAX = "softmax"  # it is trained in its own way, but deployed as a dense head
HEADS = (*HEAD_KINDS, SOFTMAX)


def trained_head_class(name: str) -> "type[TrainedHead]":
    """Return the class that fits one of the HEADS. Raise ValueError for any other name."""
    if name not in HEADS:
        raise ValueError(f"the head is {name!r}, not one of {', '.join(HEADS)}")
    return importlib.import_module(f"{__name__}.{name}").HEAD
