"""This module takes a picture to its verdict, for every command and for the Python API."""

import threading
import time
from pathlib import Path
from typing import List, NamedTuple, Optional, Sequence, Tuple, Union

import numpy as np

from edge.core.classes import roles_on_track
from edge.core.result import StageTimes
from edge.core.tiling import RAIL
from edge.core.verdict import UNFAMILIAR, Verdict
from edge.core.view import NO_RAIL, View
from edge.model.backends import open_engine
from edge.model.bundle import Bundle
from edge.model.finder_engines import open_finder
from edge.model.judge import TileJudge
from edge.model.strip.judge import StripJudge
from edge.vision.finder import CloseUp, RailFinder
from edge.vision.tiler import Tiler
from engines.base import Engine
from engines.picture import Picture, Rect


class Judgement(NamedTuple):
    """A judgement is a picture's verdict, with the time that it took."""

    verdict: Verdict
    view: View  # as it was given, unless the bundle has shown a doubtful rail to be none
    stages: StageTimes = StageTimes()
    tiles: Optional[np.ndarray] = None  # the view's, from which motion and shadows are told


class Inspector:
    """An inspector judges pictures with one bundle, the starter by default. A joint is a finding, unless `jointed`.

    Several threads may share it. It may hold a GPU, so close it after use, or use it in a `with` block.
    """

    def __init__(
        self,
        model: Union[str, Path, Bundle, None] = None,
        precision: Optional[str] = None,
        backend: Optional[str] = None,
        *,
        jointed: bool = False,
        beside: "Optional[Inspector]" = None,
    ) -> None:
        """It shares the GPU of the inspector `beside`, which has to stay open for as long as this one is used."""
        self.bundle = model if isinstance(model, Bundle) else Bundle(model)
        self.jointed, stored = jointed, self.bundle.manifest
        self.bundle.manifest = stored._replace(classes=roles_on_track(stored.classes, jointed))
        self.head = self.bundle.head.fastest()
        self.engine: Engine = open_engine(self.bundle, self.head, backend, precision, beside.engine if beside else None)
        self._opened_finder: Optional[RailFinder] = None
        self._opening = threading.Lock()
        is_strip = self.bundle.manifest.input.is_strip
        self._judge = StripJudge(self.bundle, self.head) if is_strip else TileJudge(self.bundle, self.head)
        self.narrowest = self._judge.narrowest  # the fewest pixels across a tile that it judges

    def inspect(self, frame: np.ndarray, rois: Sequence[Sequence[int]] = ()) -> Verdict:
        """Judge a uint8 frame, grey or BGR as OpenCV reads it. `rois` are regions (x, y, width, height) to judge."""
        picture = _as_picture(frame)
        return self.judge(picture, self.tiler([Rect(*map(int, roi)) for roi in rois]).view(picture)).verdict

    def tiler(self, rois: Sequence[Rect] = ()) -> Tiler:
        """Return a new tiler, for one photo or for the frames of one video."""
        manifest = self.bundle.manifest
        return Tiler(manifest.tiling, None if rois else self._finder(), rois, narrowest=self.narrowest)

    def close_ups(self, pictures: Sequence[Picture]) -> List[CloseUp]:
        """Return what a tiler would ask the finder of each photo, in one batch. It is empty for whole pictures."""
        finder = self._finder() if pictures else None
        return finder.close_ups(pictures) if finder else []

    def _finder(self) -> Optional[RailFinder]:
        """It is opened at its first use, since given regions and a further task need none."""
        with self._opening:
            if self._opened_finder is None and self.bundle.manifest.tiling.mode == RAIL:
                self._opened_finder = open_finder(self.engine)
            return self._opened_finder

    def judge(self, picture: Picture, view: View) -> Judgement:
        return self.judge_all([(picture, view)])[0]

    def judge_all(self, views: Sequence[Tuple[Optional[Picture], View]]) -> List[Judgement]:
        """Judge several pictures' tiles in one batch. Each picture is given an equal share of the time."""
        shown = [(picture, view) for picture, view in views if picture and not view.problem]
        if not shown:
            return [self._unusable(picture, view) for picture, view in views]
        extraction = self.engine.extract_all([cut for each in shown for cut in self._judge.cuts(*each)])
        start = time.perf_counter()
        verdicts = iter(self._judge.verdicts(shown, extraction))
        seconds = extraction.preprocess_s, extraction.trunk_s, time.perf_counter() - start
        stages = StageTimes(0.0, 0.0, *(each / len(shown) for each in seconds))
        tiles = self._judge.tiles(shown, extraction)
        return [
            self._unusable(picture, view)
            if view.problem
            else self._judged(picture, view, next(verdicts), stages, next(tiles))
            for picture, view in views
        ]

    def _judged(
        self, picture: Optional[Picture], view: View, verdict: Verdict, stages: StageTimes, tiles: np.ndarray
    ) -> Judgement:
        if view.is_doubtful and not any(tile.label and tile.reason != UNFAMILIAR for tile in verdict.tiles):
            return self._unusable(picture, View(problem=NO_RAIL, tiler_state=view.tiler_state))
        return Judgement(verdict, view, stages, tiles)

    def _unusable(self, picture: Optional[Picture], view: View) -> Judgement:
        limits = self.bundle.manifest.thresholds.quality
        hidden_by = picture and view.problem == NO_RAIL and limits.exposure_flaw(_mean_level(picture))
        return Judgement(Verdict.unusable(hidden_by or view.problem or NO_RAIL), view)

    def heat_map(self, tile: Picture, label: str) -> Optional[Picture]:
        """Return the tile, coloured where it speaks for `label`, or None if the trunk has no feature map."""
        return self._judge.heat_map(self.engine, tile, label)

    def describe(self) -> str:
        engine, manifest = self.engine, self.bundle.manifest
        return f"{manifest.name}: {engine.precision} trunk on {engine.backend}, {self.head.description}"

    def close(self) -> None:
        self.engine.close()

    def __enter__(self) -> "Inspector":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _mean_level(picture: Picture) -> float:
    """Return the brightness from 0 to 255, also for a video whose black lies at 16."""
    gain, offset = (1.0, 0.0) if picture.chroma is None else picture.colour.to_grey()
    return gain * float(picture.pixels[::16, ::16].mean()) + offset


def _as_picture(frame: np.ndarray) -> Picture:
    if not isinstance(frame, np.ndarray):
        raise TypeError(f"a frame is a numpy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or not frame.size or frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"a frame is uint8 of shape (H, W) or (H, W, 1, 3 or 4), not {frame.dtype} of {frame.shape}")
    if frame.ndim == 3:
        frame = frame[:, :, 0] if frame.shape[2] == 1 else frame[:, :, :3]
    return Picture(np.ascontiguousarray(frame))
