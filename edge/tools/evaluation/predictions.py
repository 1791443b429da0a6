"""This module collects what the pipeline says of each labelled picture or piece of one."""

import contextlib
import functools
import logging
import threading
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from edge.core.classes import class_key, sound_class
from edge.core.encode import fitted, shown_pixels
from edge.core.fastenings import OF_FASTENINGS
from edge.core.frame import Frame, Item, PhotoFile
from edge.core.result import Result
from edge.core.tiling import WHOLE
from edge.core.verdict import UNUSABLE, TileVerdict
from edge.input.files import sampled_items
from edge.inspector import Inspector
from edge.model.manifest import Manifest
from edge.runtime.pipeline import Pipeline
from edge.tools.dataset.regions import box_in_tile, scorable, suited_to, whole_and_boxes
from edge.tools.dataset.sample import LabelledFile, class_indexes, labels_of
from engines.patch import Patch
from engines.picture import Picture, Rect
from engines.resample import straightened

log = logging.getLogger(__name__)

_MISTAKES_KEPT, _UNUSABLE_KEPT, _UNUSABLE_SIDE = 36, 24, 512
_UNSEEN = TileVerdict(Patch(0, 0, 0, 0, 0, 0), UNUSABLE, None, 0.0, {})


class Prediction(NamedTuple):
    """A prediction pairs a tile's verdict with its true class."""

    truth: str
    tile: TileVerdict
    source: str
    picture: Optional[Picture] = None  # only of the worst mistakes, and of the first that are unusable


class Predictions:
    """Making this runs the pipeline over every file. An unreadable or unusable picture is predicted with no label."""

    def __init__(
        self,
        inspector: Inspector,
        samples: Sequence[LabelledFile],
        every: int,
        rois: Sequence[Rect] = (),
        unboxed_is_healthy: bool = True,
    ) -> None:
        self._unboxed_is_healthy = unboxed_is_healthy
        self._scores_each_box = inspector.bundle.manifest.tiling.mode == WHOLE and not rois
        self._manifest = manifest = inspector.bundle.manifest
        samples = scorable(suited_to(manifest.tiling, samples), manifest.classes, unboxed_is_healthy)
        class_indexes([label for sample in samples for label in labels_of(sample)], manifest.class_names)
        self._spelling = {class_key(name): name for name in manifest.class_names}
        self.scored: List[Prediction] = []
        self.whole_pictures: List[Prediction] = []  # of a set whose boxes are scored one by one
        self.mistakes: List[Prediction] = []
        self.unusable: List[Prediction] = []
        self.unreadable = 0
        by_path: Dict[str, LabelledFile] = {sample.path: sample for sample in samples}
        pipeline = Pipeline(inspector, _items(samples, manifest, every, self._scores_each_box), threading.Event(), rois)
        with contextlib.closing(pipeline.results()) as results:
            for result in results:
                if result.frame.error:
                    self.unreadable += 1
                    log.error("%s: %s", result.frame.source, result.frame.error)
                self._add(by_path[result.frame.source], result)

    def _add(self, sample: LabelledFile, result: Result) -> None:
        picture, tiles, classes = result.frame.picture, result.verdict.tiles, self._manifest.classes
        if picture is None or not tiles:
            unseen = _UNSEEN._replace(reason=result.verdict.reason)
            pairs = [(label, unseen) for label in labels_of(sample) or [sound_class(classes)]]
        elif sample.label is not None:
            pairs = [(sample.label, next(tile for tile in tiles if tile[1:4] == result.verdict[:3]))]
        elif self._scores_each_box:
            pairs = [(label, tile) for (_, label), tile in zip(whole_and_boxes(sample.boxes, picture, classes), tiles)]
            if self._manifest.tiling != OF_FASTENINGS:
                self.whole_pictures += [self._prediction(label, tile, result) for label, tile in pairs[:1]]
            pairs = pairs[1:] or pairs
        else:
            shown = [(box_in_tile(sample.boxes, tile.patch, picture.size), tile) for tile in tiles]
            known = [(box, tile) for (is_clear, box), tile in shown if is_clear and (box or self._unboxed_is_healthy)]
            pairs = [(box.label if box else sound_class(classes), tile) for box, tile in known]
        for label, tile in pairs:
            prediction = self._prediction(label, tile, result)
            self.scored.append(prediction)
            if tile.label is None:
                if len(self.unusable) < _UNUSABLE_KEPT:
                    self.unusable.append(prediction._replace(picture=picture and _unusable_part(picture, tile)))
            elif picture and tile.label != prediction.truth:
                self.mistakes.append(prediction._replace(picture=straightened(picture, tile.patch)))
                self.mistakes.sort(key=lambda each: each.tile.probabilities.get(each.truth, 0) - each.tile.confidence)
                del self.mistakes[_MISTAKES_KEPT:]

    def _prediction(self, label: str, tile: TileVerdict, result: Result) -> Prediction:
        return Prediction(self._spelling.get(class_key(label), label), tile, result.frame.name)


def _unusable_part(picture: Picture, tile: TileVerdict) -> Picture:
    """Returns the tile, or the whole picture if none could be cut from it."""
    part = picture if tile.patch == _UNSEEN.patch else straightened(picture, tile.patch)
    return Picture(fitted(shown_pixels(part), _UNUSABLE_SIDE).copy())


def _items(samples: Sequence[LabelledFile], manifest: Manifest, every: int, each_box: bool) -> Iterator[Item]:
    for sample in samples:
        for item in sampled_items(sample.path, manifest.input.grey, every):
            if isinstance(item, PhotoFile) and sample.boxes and each_box:
                yield item._replace(read=functools.partial(_with_regions, item, sample, manifest))
            else:
                yield item


def _with_regions(photo: PhotoFile, sample: LabelledFile, manifest: Manifest) -> Frame:
    frame = photo.read()
    regions = whole_and_boxes(sample.boxes, frame.picture, manifest.classes) if frame.picture else []
    return frame._replace(regions=tuple(rect for rect, _ in regions))
