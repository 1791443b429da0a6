"""This module draws a frame's tiles and outlines on it."""

import math
from typing import List, Mapping, Optional, Sequence, Tuple, Union

import cv2
import numpy as np

from edge.core.encode import fitted
from edge.core.result import Result
from edge.core.verdict import FINDING, HEALTHY, OUTCOMES, UNCERTAIN, UNUSABLE, Defect, TileVerdict
from edge.output.live.aim import measure_aim
from edge.output.live.answer import BAD, DOUBTFUL, GOOD, answer
from edge.output.live.status import Status
from edge.survey.severity import NO_ALARM
from engines.patch import Point

_COLOURS = {HEALTHY: (110, 190, 60), FINDING: (50, 50, 235), UNCERTAIN: (20, 170, 250), UNUSABLE: (170, 170, 170)}
_LEVEL_COLOURS = {GOOD: _COLOURS[HEALTHY], DOUBTFUL: _COLOURS[UNCERTAIN], BAD: (170, 170, 255)}
_WHITE, _BLACK, _HARMLESS = (255, 255, 255), (20, 20, 20), (235, 205, 150)
_FONT, _LINE = cv2.FONT_HERSHEY_SIMPLEX, 20
CAPTION_HEIGHT = 4 * _LINE + 4
_OUTLINE = 0.01, 0.99  # a little inside the tile, so that it shows at the picture's edge
_BLANK = (360, 640, 3)


def with_verdicts(result: Result, longest: int) -> np.ndarray:
    picture = result.frame.picture
    if picture is None:
        return np.zeros(_BLANK, np.uint8)
    small = picture._replace(pixels=fitted(picture.pixels, longest))
    if picture.chroma is not None and not picture.is_grey:
        small = small._replace(chroma=cv2.resize(picture.chroma, tuple((side + 1) // 2 for side in small.size)))
    canvas = cv2.cvtColor(small.grey(small.whole), cv2.COLOR_GRAY2BGR) if small.is_grey else small.bgr(small.whole)
    canvas, scale = canvas.copy(), small.size[0] / picture.size[0]
    verdict, written = result.verdict, set()
    for tile in sorted(verdict.tiles, key=lambda tile: OUTCOMES.index(tile.outcome)):
        corners = _scaled(tile.patch.part(_OUTLINE, _OUTLINE).corners, scale)
        is_outlined = verdict.defects is not None and tile.outcome == FINDING
        cv2.polylines(canvas, [corners], True, _COLOURS[tile.outcome], 1 if is_outlined else 2, cv2.LINE_AA)
        if tile.outcome != HEALTHY and not is_outlined and _words(tile) not in written:
            written.add(_words(tile))
            _write_beside(canvas, _words(tile), corners, _COLOURS[tile.outcome])
    for rail in result.view.unjudged:
        cv2.polylines(canvas, [_scaled(rail.points, scale)], False, _COLOURS[UNUSABLE], 2, cv2.LINE_AA)
    for tile in (tile for other in result.other_tasks for tile in other.verdict.tiles if tile.outcome == FINDING):
        corners = _scaled(tile.patch.part(_OUTLINE, _OUTLINE).corners, scale)
        cv2.polylines(canvas, [corners], True, _COLOURS[FINDING], 2, cv2.LINE_AA)
        if _words(tile) not in written:  # inside it, since a whole picture has no room beside it
            written.add(_words(tile))
            _write(canvas, _words(tile), tuple((corners.min(axis=0) + 4).tolist()), _COLOURS[FINDING])
    _draw_outlines(canvas, verdict.defects or (), scale)
    return canvas


def _draw_outlines(canvas: np.ndarray, defects: Sequence[Defect], scale: float) -> None:
    """Harmless marks are pale, and get no words."""
    for defect in sorted(defects, key=lambda defect: OUTCOMES.index(defect.outcome)):
        points, is_harmless = _scaled(defect.outline, scale), defect.outcome == HEALTHY
        colour = _HARMLESS if is_harmless else _COLOURS[defect.outcome]
        cv2.polylines(canvas, [points], True, colour, 1 if is_harmless else 2, cv2.LINE_AA)
        if not is_harmless:
            _write_beside(canvas, f"{_words(defect)}, {defect.length_mm:.0f} mm", points, colour)


def _write_beside(canvas: np.ndarray, text: str, points: np.ndarray, colour: Sequence[int]) -> None:
    _write(canvas, text, (int(points[:, 0].max()) + 4, int(points[:, 1].min())), colour)


def _scaled(points: Sequence[Point], scale: float) -> np.ndarray:
    return np.rint(np.array(points) * scale).astype(np.int32)


def side_by_side(results: Mapping[str, Optional[Result]], status: Status, size: Tuple[int, int]) -> np.ndarray:
    """Returns what `captioned` does, for the latest result of each camera."""
    columns = math.ceil(math.sqrt(len(status.cameras)))
    canvas = np.zeros((size[1] + CAPTION_HEIGHT, size[0], 3), np.uint8)
    width, height = size[0] // columns, len(canvas) // math.ceil(len(status.cameras) / columns)
    for number, (name, camera) in enumerate(status.cameras.items()):
        result, top, left = results.get(name), number // columns * height, number % columns * width
        if result:
            canvas[top : top + height, left : left + width] = captioned(
                result, camera, (width, height - CAPTION_HEIGHT)
            )
        _write(canvas, f"camera {name}{'' if result else ': no picture'}", (left + 4, top + 4), _WHITE)
    return canvas


def captioned(result: Result, status: Status, size: Tuple[int, int]) -> np.ndarray:
    """Returns the frame for a window or a video, fitted into `size` above four lines of figures."""
    width, height = size
    picture = with_verdicts(result, max(width, height))
    scale = min(width / picture.shape[1], height / picture.shape[0])
    picture = cv2.resize(picture, tuple(max(1, int(side * scale)) for side in picture.shape[1::-1]))
    canvas = np.zeros((height + CAPTION_HEIGHT, width, 3), np.uint8)
    left = (width - picture.shape[1]) // 2
    canvas[: len(picture), left : left + picture.shape[1]] = picture
    for number, (line, colour) in enumerate(_captions(result, status)):
        _write(canvas, line, (4, height + 2 + number * _LINE), colour)
    return canvas


def _captions(result: Result, status: Status) -> List[Tuple[str, Sequence[int]]]:
    fix, verdict, aim = result.geotag.fix, result.verdict, measure_aim(result, status.manifest)
    level, headline, advice = answer(status, aim)
    figures = [
        f"frame {result.frame.number}, {verdict.outcome}",
        f"{status.health()['fps']:.0f} FPS",
        aim and aim.focus is not None and f"focus {aim.focus}x",
        aim and f"exposure {aim.exposure:.0%}",
        f"{fix.latitude:.6f} {fix.longitude:.6f}" if fix else "no position",
    ]
    found = [f"{row.label} ({row.where})" for row in status.rows()[:50] if row.severity != NO_ALARM]
    return [
        (headline, _LEVEL_COLOURS[level]),
        (advice[0] if advice else "", _WHITE),
        (" | ".join(each for each in figures if isinstance(each, str)), _WHITE),
        (f"last defects: {', '.join(found[:3]) or 'none'}", _WHITE),
    ]


def _words(verdict: Union[TileVerdict, Defect]) -> str:
    if verdict.outcome == UNUSABLE:
        return "not judged"
    return getattr(verdict, "reason", None) or f"{verdict.label} {verdict.confidence:.0%}"


def _write(canvas: np.ndarray, text: str, corner: Tuple[int, int], colour: Sequence[int]) -> None:
    text = text.encode("ascii", "replace").decode()  # all that OpenCV's font has
    (width, _), _ = cv2.getTextSize(text, _FONT, 0.5, 1)
    corner = max(0, min(corner[0], canvas.shape[1] - width - 6)), max(0, min(corner[1], len(canvas) - _LINE))
    cv2.rectangle(canvas, corner, (corner[0] + width + 6, corner[1] + _LINE - 2), _BLACK, -1)
    cv2.putText(canvas, text, (corner[0] + 3, corner[1] + _LINE - 7), _FONT, 0.5, colour, 1, cv2.LINE_AA)
