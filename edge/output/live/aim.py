"""This module measures focus and exposure on the rail, for whoever sets up the camera."""

from typing import NamedTuple, Optional

from edge.core.result import Result
from edge.model.manifest import Manifest
from edge.model.quality import BLUR, GLARE, measure
from engines.preprocess import cut_tiles

_WHITE, _MOST_WHITE = 250, 0.3


class Aim(NamedTuple):
    """Focus is a multiple of the bundle's limit for sharpness, and exposure is a share of white."""

    focus: Optional[float]  # None while the exposure hides the detail that it is measured from
    is_blurred: bool  # a polished head has little detail too, so the model's verdict decides
    exposure: float
    exposure_flaw: Optional[str]


def measure_aim(result: Result, manifest: Manifest) -> Optional[Aim]:
    """Measures the middle tile. Without one there is no answer, since the ground says nothing of the rail's light."""
    picture, tiles, limits = result.frame.picture, result.verdict.tiles, manifest.thresholds.quality
    if picture is None or not tiles:
        return None
    tile = tiles[len(tiles) // 2]
    pixels = cut_tiles(picture, [tile.patch], manifest.input)
    brightness, sharpness, _ = measure(pixels)[0].tolist()
    # A head that is burnt out between dark edges can have an ordinary mean.
    flaw = GLARE if (pixels >= _WHITE).mean() > _MOST_WHITE else limits.exposure_flaw(brightness)
    focus = None if flaw else round(sharpness / limits.sharpness, 1)
    return Aim(focus, tile.reason == BLUR and not flaw, round(brightness / 255, 2), flaw)
