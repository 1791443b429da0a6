"""This module measures on the device whether NVIDIA's JPEG decoder keeps full range. Its documents do not say."""

import contextlib
import functools
import os
import tempfile
from typing import Optional

import numpy as np

from edge.input.gstreamer.library import GStreamerError
from edge.input.gstreamer.reader import Reader, Recipe
from engines.picture import Rect, YuvColour

_GREYS = (8, 80, 160, 247)  # limited range would move the outer two by 15 and 19
_BAR_WIDTH, _HEIGHT = 160, 480
_TOLERANCE = 3
_CAMERAS_SUBSAMPLINGS = ("4:2:2", "4:2:0")  # they take different paths through nvvidconv
_TIMEOUT_S = 2.0


@functools.lru_cache(maxsize=None)
def hardware_jpeg_colour(decoder: str) -> Optional[YuvColour]:
    """Returns the colour that this part of a pipeline makes of JPEG, or None if no one colour explains it."""
    colours = {_measure(decoder, subsampling) for subsampling in _CAMERAS_SUBSAMPLINGS}
    return colours.pop() if len(colours) == 1 else None


def _measure(decoder: str, subsampling: str) -> Optional[YuvColour]:
    from PIL import Image

    bars = np.tile(np.repeat(np.array(_GREYS, np.uint8), _BAR_WIDTH), (_HEIGHT, 1))
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "bars.jpg")
        Image.fromarray(bars).convert("RGB").save(path, quality=95, subsampling=subsampling)
        source = 'multifilesrc name=source loop=true num-buffers=8 caps="image/jpeg,framerate=30/1"'
        try:
            with contextlib.closing(Reader(Recipe(f"{source} ! {decoder}", {"location": path}))) as reader:
                picture = reader.next_picture(_TIMEOUT_S).picture
        except GStreamerError:
            return None
    middles = [Rect(_BAR_WIDTH * index + _BAR_WIDTH // 2, _HEIGHT // 2, 8, 8) for index in range(len(_GREYS))]
    for colour in (YuvColour("bt601", True), YuvColour("bt601", False)):
        greys = [picture._replace(colour=colour).grey(middle).mean() for middle in middles]
        if np.allclose(greys, _GREYS, rtol=0, atol=_TOLERANCE):
            return colour
    return None
