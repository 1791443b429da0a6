"""This module draws a frame's tiles and verdicts on it."""

from typing import List, Sequence, Tuple, Union

import cv2
import numpy as np

from edge.core.encode import fitted
from edge.core.result import Result
from edge.core.verdict import FINDING, HEALTHY, OUTCOMES, UNCERTAIN, UNUSABLE, TileVerdict, Verdict
from edge.output.live.status import Status

_COLOURS = {HEALTHY: (110, 190, 60), FINDING: (50, 50, 235), UNCERTAIN: (20, 170, 250), UNUSABLE: (170, 170, 170)}
_WHITE, _BLACK = (255, 255, 255), (20, 20, 20)
_FONT, _LINE = cv2.FONT_HERSHEY_SIMPLEX, 20
CAPTION_HEIGHT = 3 * _LINE + 4
_OUTLINE = 0.01, 0.99  # a little inside the tile, so that it shows at the picture's edge
_BLANK = (360, 640, 3)


def with_tiles(result: Result, longest: int) -> np.ndarray:
    picture = result.frame.picture
    if picture is None:
        return np.zeros(_BLANK, np.uint8)
    small = picture._replace(pixels=fitted(picture.pixels, longest))
    if picture.chroma is not None and not picture.is_grey:
        small = small._replace(chroma=cv2.resize(picture.chroma, tuple((side + 1) // 2 for side in small.size)))
    canvas = cv2.cvtColor(small.grey(small.whole), cv2.COLOR_GRAY2BGR) if small.is_grey else small.bgr(small.whole)
    canvas, scale = canvas.copy(), small.size[0] / picture.size[0]
    for tile in sorted(result.verdict.tiles, key=lambda tile: OUTCOMES.index(tile.outcome)):
        corners = np.rint(np.array(tile.patch.part(_OUTLINE, _OUTLINE).corners) * scale).astype(np.int32)
        cv2.polylines(canvas, [corners], True, _COLOURS[tile.outcome], 2, cv2.LINE_AA)
        _write(
            canvas, _words(tile), tuple((corners[corners.sum(axis=1).argmin()] + 2).tolist()), _COLOURS[tile.outcome]
        )
    for rail in result.view.unjudged:
        points = np.rint(np.array(rail.points) * scale).astype(np.int32)
        cv2.polylines(canvas, [points], False, _COLOURS[UNUSABLE], 2, cv2.LINE_AA)
    return canvas


def captioned(result: Result, status: Status, size: Tuple[int, int]) -> np.ndarray:
    """Returns the frame for a window or a video, fitted into `size` above three lines of figures."""
    width, height = size
    picture = with_tiles(result, max(width, height))
    scale = min(width / picture.shape[1], height / picture.shape[0])
    picture = cv2.resize(picture, tuple(max(1, int(side * scale)) for side in picture.shape[1::-1]))
    canvas = np.zeros((height + CAPTION_HEIGHT, width, 3), np.uint8)
    left = (width - picture.shape[1]) // 2
    canvas[: len(picture), left : left + picture.shape[1]] = picture
    colours = _COLOURS[result.verdict.outcome], _WHITE, _WHITE
    for number, (line, colour) in enumerate(zip(_captions(result, status), colours)):
        _write(canvas, line, (4, height + 2 + number * _LINE), colour)
    return canvas


def _captions(result: Result, status: Status) -> List[str]:
    fix = result.geotag.fix
    aim, position = status.aim(result), f"{fix.latitude:.6f} {fix.longitude:.6f}" if fix else "no position"
    sight = f"focus {aim['focus']}x | exposure {aim['exposure']:.0%} | " if aim else ""
    found = ", ".join("{class} ({where})".format(**each) for each in status.last_findings[:3])
    return [
        f"frame {result.frame.number} | {result.verdict.outcome}: {_words(result.verdict)}",
        f"{status.health()['fps']:.0f} FPS | {sight}{position}",
        f"last findings: {found or 'none'}",
    ]


def _words(verdict: Union[TileVerdict, Verdict]) -> str:
    return verdict.reason or f"{verdict.label} {verdict.confidence:.0%}"


def _write(canvas: np.ndarray, text: str, corner: Tuple[int, int], colour: Sequence[int]) -> None:
    text = text.encode("ascii", "replace").decode()  # all that OpenCV's font has
    (width, _), _ = cv2.getTextSize(text, _FONT, 0.5, 1)
    cv2.rectangle(canvas, corner, (corner[0] + width + 6, corner[1] + _LINE - 2), _BLACK, -1)
    cv2.putText(canvas, text, (corner[0] + 3, corner[1] + _LINE - 7), _FONT, 0.5, colour, 1, cv2.LINE_AA)
