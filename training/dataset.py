"""This module reads labelled sets into the photos to train on and those that are held out."""

import contextlib
import hashlib
import logging
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from edge.core.classes import HEALTHY, TrackClass, class_key, usual_role
from edge.core.fastenings import FASTENING, OF_FASTENINGS
from edge.core.frame import Frame, UnreadableError
from edge.core.tiling import AUTO, RAIL, Tiling
from edge.input.files import sampled_items
from edge.tools.dataset.layouts import is_survey, read_sets
from edge.tools.dataset.regions import scorable, suited_to
from edge.tools.dataset.sample import TEST, TRAIN, UNSPLIT, VAL, LabelledFile, class_indexes, labels_of
from engines.base import usable_cores
from engines.errors import RailedgeError
from engines.picture import Picture, Rect
from engines.preprocess import InputSpec
from training.copies import copies, perceptual_hash
from training.cutting import Cutter, Pieces
from training.framing import Framer, NoRailError, describe_tiling
from training.photos import Photo, Photos
from training.settings import DataSettings
from training.splits import hold_out

log = logging.getLogger(__name__)

MAX_CLASSES = 250
_PREVIEWED = 64
_GREY_SPREAD = 2.0
_NAMED = 10


class _LeftOut(NamedTuple):
    name: str
    cause: str
    is_unreadable: bool


class Dataset:
    """A dataset is one or more labelled sets. Their `test` splits are left for edge-eval."""

    def __init__(self, settings: DataSettings) -> None:
        self._settings, self._sets = settings, read_sets(settings.paths, settings.new_names)
        self._framer = Framer([Rect(*roi) for roi in settings.rois])
        for root, splits in zip(settings.paths, self._sets):
            splits[TRAIN] = splits.get(TRAIN, []) + splits.pop(UNSPLIT, [])
            if not splits[TRAIN]:
                raise RailedgeError(f"{root} has split folders, but no photos under `train`. Add them there.")
        self._training = [sample for splits in self._sets for sample in splits[TRAIN]]
        self._previewed = self._training[:: max(1, len(self._training) // _PREVIEWED)]
        self._has_colour: dict[str, bool] = {}
        self._sizes: dict[str, tuple[int, int]] = {}
        self.unreadable = 0

    def class_names(
        self, tiling: Tiling, known: Sequence[str] = (), roles: Mapping[str, str] | None = None
    ) -> list[str]:
        """Return the names of the classes. Those in `known` come first, and keep their order and spelling."""
        training = suited_to(tiling, self._training)
        if not training:
            raise RailedgeError(f"No reviewed picture or box suits a model of {describe_tiling(tiling)}. Label some.")
        found = {class_key(label): label for sample in reversed(training) for label in labels_of(sample)}
        has_sound = HEALTHY in (roles or {}).values() or HEALTHY in map(usual_role, [*known, *found.values()])
        has_unboxed = any(s.label is None and (tiling.mode == RAIL or not s.boxes) for s in training)
        if has_unboxed and self._settings.unboxed_is_healthy and not has_sound:
            found[HEALTHY] = HEALTHY  # the track that has no box
        names = [*known, *sorted(name for key, name in found.items() if key not in map(class_key, known))]
        if len(names) < 2:
            raise RailedgeError(f"There is only the class {''.join(names)}. Add photos of another, such as healthy.")
        if len(names) > MAX_CLASSES:
            raise RailedgeError(f"{len(names)} classes are past the limit of {MAX_CLASSES}. Check the folders.")
        return names

    def choose_tiling(self) -> Tiling:
        """Choose how the pictures are cut, from some that are spread all through the sets."""
        framing, fastenings = self._settings.framing, sum(bool(sample.is_fastening) for sample in self._training)
        if framing == FASTENING or (framing == AUTO and fastenings == len(self._training)):
            return OF_FASTENINGS
        if fastenings:
            log.warning("%d pictures of fastenings are left out. --framing fastening trains on them.", fastenings)
        return self._framer.choose_tiling(self._decoded(suited_to(Tiling(), self._previewed)), framing)

    def is_grey(self) -> bool:
        """Tell whether the previewed pictures have no colour. Those that have been read are not read again."""
        for _ in self._decoded([sample for sample in self._previewed if sample.path not in self._has_colour]):
            if any(self._has_colour.values()):
                break
        return not any(self._has_colour.values())

    def picture_sizes(self) -> list[tuple[int, int]]:
        """Return the width and height of each previewed picture."""
        for _ in self._decoded([sample for sample in self._previewed if sample.path not in self._sizes]):
            pass
        return list(self._sizes.values())

    def _decoded(self, samples: Sequence[LabelledFile]) -> Iterator[tuple[Picture, LabelledFile]]:
        for sample in samples:
            with contextlib.closing(self._frames(sample, grey=False)) as frames:
                picture = next(frames).picture
            if picture:  # the others are named when all are read
                pixels = picture.pixels[::8, ::8]
                self._has_colour[sample.path] = pixels.ndim == 3 and np.ptp(pixels, axis=2).mean() > _GREY_SPREAD
                self._sizes[sample.path] = picture.size
                yield picture, sample

    def _frames(self, sample: LabelledFile, grey: bool) -> Generator[Frame, None, None]:
        for item in sampled_items(sample.path, grey, self._settings.every):
            yield item if isinstance(item, Frame) else item.read()

    def load(self, spec: InputSpec, tiling: Tiling, classes: Sequence[TrackClass], seed: int) -> tuple[Photos, Photos]:
        """Decode everything, and return the photos to train on and those held out."""
        unboxed_is_healthy, names = self._settings.unboxed_is_healthy, [each.name for each in classes]
        cutter = Cutter(self._framer, spec, tiling, classes, unboxed_is_healthy)
        train: list[Photo] = []
        held_out, tests = [], []
        # Sets may share runs, so they are split as one. Surveys apart, or a whole review might go unlearned.
        unsplit: dict[bool, list[Photo]] = {False: [], True: []}
        for root, splits in zip(self._settings.paths, self._sets):
            splits = {
                key: scorable(suited_to(tiling, each), classes, unboxed_is_healthy) for key, each in splits.items()
            }
            class_indexes([name for key in (TRAIN, VAL) for s in splits.get(key, ()) for name in labels_of(s)], names)
            own, given = (self._read(splits.get(key, []), spec.grey, cutter) for key in (TRAIN, VAL))
            tests += self._read(splits.get(TEST, []), spec.grey, None)
            given = _without_copies(given, own, "It is left out of the scores")
            held_out += given
            (train if given else unsplit[is_survey(root)]).extend(own)
        for photos in filter(None, unsplit.values()):
            for photo, is_held in zip(photos, hold_out(photos, names, seed)):
                (held_out if is_held else train).append(photo)
        if len(self._sets) > 1:
            held_out = _without_copies(held_out, train, "It is left out of the scores") or held_out
        _without_copies(tests, train, "edge-eval's score will flatter the model")
        return Photos(_without_duplicates(train), cutter.cache), Photos(held_out, cutter.cache)

    def _read(self, samples: Sequence[LabelledFile], grey: bool, cutter: Cutter | None) -> list[Photo]:
        def read(sample: LabelledFile) -> list[Photo | _LeftOut]:
            return [_photo(frame, sample, cutter) for frame in self._frames(sample, grey)]

        with ThreadPoolExecutor(usable_cores()) as pool:
            progress = tqdm(pool.map(read, samples), "reading", len(samples), unit="file", disable=not samples)
            found = [each for of_one_file in progress for each in of_one_file]
        left_out = [each for each in found if isinstance(each, _LeftOut)]
        for name, cause, _ in (each for each in left_out if each.is_unreadable):
            log.error("%s: %s", name, cause)
            self.unreadable += 1
        without_rail = [each for each in left_out if not each.is_unreadable]
        for name, cause, _ in without_rail[:_NAMED]:
            log.warning(
                "%s is left out: %s. --roi shows where the rail is, and --framing whole needs none.", name, cause
            )
        if len(without_rail) > _NAMED:
            log.warning("In all, %d of %d photos are left out for want of a rail.", len(without_rail), len(found))
        return [each for each in found if isinstance(each, Photo) and (each.tiles or not cutter)]


def _photo(frame: Frame, sample: LabelledFile, cutter: Cutter | None) -> Photo | _LeftOut:
    """Return the frame as a photo to train on, or why it cannot be one."""
    if frame.picture is None or frame.error:
        return _LeftOut(frame.name, str(frame.error), is_unreadable=True)
    try:
        pieces = cutter.cut(frame.picture, sample) if cutter else Pieces()
    except UnreadableError as error:
        return _LeftOut(frame.name, str(error), is_unreadable=not isinstance(error, NoRailError))
    digest = int.from_bytes(hashlib.sha256(np.ascontiguousarray(frame.picture.pixels).data).digest()[:7], "big")
    name = sample.name if frame.time_s is None else f"{sample.name}/{frame.number:09d}"
    original = f"{sample.label}/{sample.name.partition('.rf.')[0]}" if ".rf." in sample.name else ""
    return Photo(frame.name, name, sample.recording, original, digest, perceptual_hash(frame.picture), *pieces)


def _without_copies(photos: list[Photo], train: list[Photo], consequence: str) -> list[Photo]:
    originals = dict(copies(photos, train))
    for index, original in list(originals.items())[:_NAMED]:
        kind = "a duplicate" if photos[index].digest == train[original].digest else "a near-copy"
        log.warning(
            "%s is %s of the training photo %s. %s.", photos[index].source, kind, train[original].source, consequence
        )
    if len(originals) > _NAMED:
        log.warning("%d more photos are copies of training photos.", len(originals) - _NAMED)
    return [photo for index, photo in enumerate(photos) if index not in originals]


def _without_duplicates(photos: list[Photo]) -> list[Photo]:
    """Of identical photos the last is kept, since a review comes after the data that it corrects."""
    kept = {photo.digest: photo for photo in photos}
    dropped = [photo for photo in photos if kept[photo.digest] is not photo]
    for photo in [photo for photo in dropped if not photo.recording][:_NAMED]:
        other = kept[photo.digest]
        differs = [tile.label for tile in photo.tiles] != [tile.label for tile in other.tiles]
        log.warning(
            "%s is left out: it is a duplicate of %s%s.", photo.source, other.source, ", in another class" * differs
        )
    if len(dropped) > _NAMED:
        log.warning("In all, %d duplicates are left out.", len(dropped))
    return [photo for photo in photos if kept[photo.digest] is photo]


def check_enough(classes: Sequence[TrackClass], train: np.ndarray, held_out: np.ndarray) -> None:
    """Raise an error unless every class has training labels and something is held out."""
    for index, each in enumerate(classes):
        if index not in train:
            raise RailedgeError(f"The class {each.name} has no readable photo to train on. Add some, or --ignore it.")
    if not len(held_out):
        raise RailedgeError("No photo is left to test on. Give each class at least two different photos.")
    for name in (each.name for index, each in enumerate(classes) if index not in held_out):
        log.warning("No photo of %s is held out, so the scores and the gates say nothing of it.", name)
