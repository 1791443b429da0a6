"""A head turns a tile's features into class probabilities. This module is the register of its kinds.

Each kind has a module of its name here, whose `HEAD` loads it and predicts, and one in `training.heads`, whose
`HEAD` fits it. They are imported only when they are used, so that --help needs no numpy.
"""

import importlib
from typing import TYPE_CHECKING, Type

if TYPE_CHECKING:
    from edge.model.heads.base import Head

FOREST, DENSE = "forest", "dense"
HEAD_KINDS = (FOREST, DENSE)


def head_class(kind: str) -> "Type[Head]":
    """Return the class that loads a head of one of the HEAD_KINDS."""
    return importlib.import_module(f"{__name__}.{kind}").HEAD
