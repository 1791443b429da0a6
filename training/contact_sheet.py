"""This module draws what a model will learn from, so that its owner can see that the right thing was cut."""

import io
import warnings
from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.figure import Figure

from edge.core.classes import TrackClass
from engines.preprocess import InputSpec, tile_picture
from training.photos import Photos

CONTACT_SHEET = "contact-sheet.jpg"
_CELL_PX, _COLUMNS, _ROWS_A_CLASS, _MOST_ROWS = 96, 16, 3, 60
_TITLE_PX, _DPI = 24, 100


def contact_sheet(photos: Photos, classes: Sequence[TrackClass], spec: InputSpec) -> bytes:
    """Return a JPEG with a block of tiles for each class, taken from all through its photos."""
    rows = int(np.clip(_MOST_ROWS // len(classes), 1, _ROWS_A_CLASS))
    block_px = _TITLE_PX + rows * _CELL_PX
    figure = Figure(figsize=(_COLUMNS * _CELL_PX / _DPI, len(classes) * block_px / _DPI), dpi=_DPI)
    for label, each in enumerate(classes):
        members = np.flatnonzero(photos.labels == label)
        shown = members[np.linspace(0, len(members) - 1, min(len(members), rows * _COLUMNS)).astype(int)]
        block = np.full((rows, _CELL_PX, _COLUMNS, _CELL_PX, 3), 255, np.uint8)
        for place, index in enumerate(shown):
            picture = tile_picture(photos.tiles([index])[0], spec)
            small = cv2.resize(picture.bgr(picture.whole), (_CELL_PX - 2, _CELL_PX - 2), interpolation=cv2.INTER_AREA)
            block[place // _COLUMNS, :-2, place % _COLUMNS, :-2] = small[:, :, ::-1]
        bottom = (len(classes) - 1 - label) * block_px
        figure.figimage(block.reshape(rows * _CELL_PX, -1, 3), 0, bottom)
        title = f"{each.name} ({each.role}): {len(shown)} of {len(members)} tiles"
        figure.text(0.002, (bottom + rows * _CELL_PX + 6) / (len(classes) * block_px), title, parse_math=False)
    jpeg = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a class may be named in a script that the font lacks
        figure.savefig(jpeg, format="jpg", pil_kwargs={"quality": 90})
    return jpeg.getvalue()
