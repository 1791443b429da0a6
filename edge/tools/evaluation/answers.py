"""What the pipeline says of each labelled picture or piece of one."""

import contextlib
import functools
import logging
import threading
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from edge.core.classes import class_key, sound_class
from edge.core.frame import Frame, Item, PhotoFile
from edge.core.result import Result
from edge.core.verdict import UNUSABLE, TileVerdict
from edge.input.files import sampled_items
from edge.inspector import Inspector
from edge.model.manifest import WHOLE, Manifest
from edge.runtime.pipeline import Pipeline
from edge.tools.dataset.regions import box_in_tile, scorable, whole_and_boxes
from edge.tools.dataset.sample import Sample, class_indexes, labels_of
from engines.picture import Picture, Rect

log = logging.getLogger(__name__)

_MISTAKES_KEPT = 36
_UNSEEN = TileVerdict(Rect(0, 0, 0, 0), UNUSABLE, None, 0.0, {})


class Answer(NamedTuple):
    truth: str
    tile: TileVerdict
    source: str
    picture: Optional[Picture] = None  # only of the worst mistakes


class Answers:
    """An unreadable or unusable picture gets an answer too, with no label."""

    def __init__(self, inspector: Inspector, samples: Sequence[Sample], every: int) -> None:
        self._manifest = manifest = inspector.bundle.manifest
        samples = scorable(samples, manifest.classes)
        class_indexes([label for sample in samples for label in labels_of(sample)], manifest.class_names)
        self._spelling = {class_key(name): name for name in manifest.class_names}
        self.scored: List[Answer] = []
        self.whole_pictures: List[Answer] = []  # of a set whose boxes are scored one by one
        self.mistakes: List[Answer] = []
        self.unreadable = 0
        by_path: Dict[str, Sample] = {sample.path: sample for sample in samples}
        pipeline = Pipeline(inspector, _items(samples, manifest, every), threading.Event())
        with contextlib.closing(pipeline.results()) as results:
            for result in results:
                if result.frame.error:
                    self.unreadable += 1
                    log.error("%s: %s", result.frame.source, result.frame.error)
                self._add(by_path[result.frame.source], result)

    def _add(self, sample: Sample, result: Result) -> None:
        picture, tiles, classes = result.frame.picture, result.verdict.tiles, self._manifest.classes
        if picture is None or not tiles:
            pairs = [(label, _UNSEEN) for label in labels_of(sample) or [sound_class(classes)]]
        elif sample.label is not None:
            pairs = [(sample.label, next(tile for tile in tiles if tile[1:4] == result.verdict[:3]))]
        elif self._manifest.tiling.mode == WHOLE:
            pairs = [(label, tile) for (_, label), tile in zip(whole_and_boxes(sample.boxes, picture, classes), tiles)]
            self.whole_pictures += [self._answer(label, tile, result) for label, tile in pairs[:1]]
            pairs = pairs[1:] or pairs
        else:
            shown = [(box_in_tile(sample.boxes, tile.rect, picture.size), tile) for tile in tiles]
            pairs = [(box.label if box else sound_class(classes), tile) for (clear, box), tile in shown if clear]
        for label, tile in pairs:
            answer = self._answer(label, tile, result)
            self.scored.append(answer)
            if picture and tile.label not in (None, answer.truth):
                self.mistakes.append(answer._replace(picture=picture.copy_of(tile.rect)))
                self.mistakes.sort(key=lambda each: each.tile.probabilities.get(each.truth, 0) - each.tile.confidence)
                del self.mistakes[_MISTAKES_KEPT:]

    def _answer(self, label: str, tile: TileVerdict, result: Result) -> Answer:
        return Answer(self._spelling.get(class_key(label), label), tile, result.frame.name)


def _items(samples: Sequence[Sample], manifest: Manifest, every: int) -> Iterator[Item]:
    for sample in samples:
        for item in sampled_items(sample.path, manifest.input.grey, every):
            if isinstance(item, PhotoFile) and sample.boxes and manifest.tiling.mode == WHOLE:
                yield item._replace(read=functools.partial(_with_regions, item, sample, manifest))
            else:
                yield item


def _with_regions(photo: PhotoFile, sample: Sample, manifest: Manifest) -> Frame:
    frame = photo.read()
    regions = whole_and_boxes(sample.boxes, frame.picture, manifest.classes) if frame.picture else []
    return frame._replace(regions=tuple(rect for rect, _ in regions))
