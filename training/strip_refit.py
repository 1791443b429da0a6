"""This module adapts a strip bundle, such as the starter, to a user's labels. It needs no run."""

import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from edge.core.classes import HEALTHY, class_key, sound_class, usual_role, with_roles
from edge.core.frame import Frame, Item, UnreadableError
from edge.core.terminal import table
from edge.core.tiling import WHOLE
from edge.core.verdict import FINDING, Verdict
from edge.input.files import sampled_items, walk
from edge.inspector import Inspector
from edge.model.bundle import CARD_FILE, MANIFEST_FILE, STARTER, Bundle
from edge.model.manifest import Manifest
from edge.tools.dataset.layouts import is_survey, read_sets
from edge.tools.dataset.regions import suited_to
from edge.tools.dataset.sample import TRAIN, UNSPLIT, VAL, LabelledFile, labels_of
from edge.vision.tiles import RegionError
from engines.errors import RailedgeError
from engines.picture import Picture, Rect
from training.output import whole_folder
from training.settings import TrainingSettings
from training.strip_bundle import write_strip_bundle
from training.strip_forest import ROWS_FILE, ForestRows
from training.strip_reviews import reviewed_rail
from training.strip_rows import Lesson, RowMaker

log = logging.getLogger(__name__)

STARTER_NAME = "starter"
# A few corrections must still outweigh their neighbours among the bundle's own rows.
_PICTURES_POOLED, _FEWEST_COPIES, _MOST_COPIES = 2000, 2, 32
_MOST_PICTURES, _MOST_ROWS = 1000, 60_000  # evenly chosen ones are kept, so that time and size level off
_NAMED = 10
_Sample = tuple[LabelledFile, bool]  # with whether it is a survey's


def bundle_to_adapt(settings: TrainingSettings) -> Path | None:
    """Return the strip bundle that these settings adapt, or None if they train or refit a run."""
    if settings.refit is None:
        return STARTER if settings.is_sound or _is_all_sound(settings) else None
    if str(settings.refit) == STARTER_NAME and not settings.refit.exists():
        return STARTER
    return settings.refit if (settings.refit / ROWS_FILE).is_file() else None


def _is_all_sound(settings: TrainingSettings) -> bool:
    """Tell cheaply whether the sets hold nothing but a folder of healthy rail, from which no trunk could be trained."""
    if settings.data.framing == WHOLE or settings.data.new_names:
        return False
    if not all(map(os.path.isdir, settings.data.paths)):
        return False
    names = [name for path in settings.data.paths for name in os.listdir(path) if not name.startswith(".")]
    return bool(names) and all(usual_role(name) == HEALTHY for name in names)


def write_adapted(settings: TrainingSettings, source: Path) -> int:
    """Write the adapted bundle. Return the number of pictures that could not be read."""
    with whole_folder(settings.out, MANIFEST_FILE, settings.overwrite) as folder:
        with Inspector(source, backend="cpu") as old:
            job = _Adaptation(settings, old)
            manifest = job.write(folder)
            with Inspector(folder, backend="cpu") as new:  # what cannot be opened is not published
                scores = job.scores(new)
        (folder / CARD_FILE).write_text(_card(manifest, old.bundle, scores), encoding="utf-8")
    print(f"{scores}\nWrote the bundle {settings.out}. Next: edge-infer PATH --model {settings.out}")
    return job.unreadable


class _Adaptation:
    def __init__(self, settings: TrainingSettings, old: Inspector) -> None:
        self._settings, self._old, self.unreadable, self._without_rail = settings, old, 0, 0
        self._learned, self._held_out = self._samples()
        stored = Bundle(
            old.bundle.folder
        ).manifest.classes  # an inspector gives a joint the role that it has on the track
        self._spelling = {class_key(name): name for name, _ in stored}
        with_a_role = set(map(class_key, settings.roles))
        for sample, _ in self._learned:
            for label in labels_of(sample):
                # A second healthy class would take its votes from the first.
                is_sound = usual_role(label) == HEALTHY and class_key(label) not in with_a_role
                self._spelling.setdefault(class_key(label), sound_class(stored) if is_sound else label)
        self._classes = with_roles(list(dict.fromkeys(self._spelling.values())), {**dict(stored), **settings.roles})
        self._sound = [name for name, role in self._classes if role == HEALTHY]
        self._maker = RowMaker(old, self._classes, settings.data.unboxed_is_healthy, settings.seed)

    def _samples(self) -> tuple[list[_Sample], list[_Sample]]:
        """Return those to learn from, and those held out."""
        data, tiling = self._settings.data, self._old.bundle.manifest.tiling
        if self._settings.is_sound:
            for path in filter(is_survey, data.paths):
                raise RailedgeError(
                    f"{path} is a survey, and --sound would learn all its findings as sound. "
                    f"To learn from its reviews, give --refit {STARTER_NAME} instead."
                )
            return [(LabelledFile(path, path, HEALTHY), False) for path in _files(data.paths)], []
        sets = list(zip(data.paths, read_sets(data.paths, data.new_names)))
        learned, held_out = (
            [
                (each, is_survey(root))
                for root, splits in sets
                for key in keys
                for each in suited_to(tiling, splits.get(key, []))
            ]
            for keys in ((TRAIN, UNSPLIT), (VAL,))
        )
        return learned, held_out

    def write(self, folder: Path) -> Manifest:
        bundle, names = self._old.bundle, [each.name for each in self._classes]
        count = sum(1 for _ in self._frames(self._learned))
        step = -(-max(count, 1) // _MOST_PICTURES)
        copies = int(np.clip(_PICTURES_POOLED * step // max(count, 1), _FEWEST_COPIES, _MOST_COPIES))
        if step > 1:
            log.warning("There are %d pictures, so only one in %d is learned from.", count, step)
        added, pictures, idle = [], 0, 0
        for lesson in self._lessons(self._learned, step):
            own = [(row, names.index(label), lesson.origin) for row, label in self._maker.rows(lesson, copies)]
            added += own
            idle += not own
            pictures += 1
        if self._without_rail > _NAMED:
            log.warning("In all, %d pictures are left out for want of a rail.", self._without_rail)
        if not pictures and not self._without_rail:
            raise RailedgeError("There is no readable photo or video to learn from. Check the paths.")
        if not pictures:
            raise RailedgeError("No picture shows a rail to learn from. --roi shows where the rail is.")
        if not added:
            raise RailedgeError(
                "There is nothing to learn. A gap across the head is never learned as healthy or harmless, "
                "and a box counts only on the rail."
            )
        if idle:
            log.warning("%d of %d pictures teach nothing: the mark is not seen again, or it is a gap.", idle, pictures)
        features, labels, origins = map(np.array, zip(*added))
        rows = ForestRows(**bundle.arrays(ROWS_FILE)).with_later(ForestRows(features, labels, origins), _MOST_ROWS)
        for name in (name for index, name in enumerate(names) if index not in rows.labels):
            raise RailedgeError(
                f"The class {name} has no picture of a rail to learn from, or it is harmless and has only gaps. "
                "Add some, or --ignore it."
            )
        sources = [bundle.manifest.about["data"], *(Path(path).resolve().name for path in self._settings.data.paths)]
        about = {**bundle.manifest.about, "data": ", ".join(dict.fromkeys(sources)), "adapted_to": pictures}
        manifest = bundle.manifest._replace(classes=self._classes, name=self._settings.out.resolve().name, about=about)
        graphs = {kind: bundle.trunk(kind) for kind in manifest.trunks}
        return write_strip_bundle(folder, manifest, graphs, bundle.reference.tiles, rows, self._settings.seed)

    def scores(self, new: Inspector) -> str:
        """Return how many pictures of each class the old and the new bundle get right."""
        samples = self._held_out or self._learned
        counts: dict[str, np.ndarray] = {}
        step = -(-sum(1 for _ in self._frames(samples)) // _MOST_PICTURES)
        for lesson in self._lessons(samples, max(step, 1), is_quiet=True):
            wanted = [lesson.label] if lesson.label else [box.label for box in lesson.boxes if box.label] or self._sound
            verdicts = [each.judge(lesson.picture, lesson.view).verdict for each in (self._old, new)]
            counts[wanted[0]] = counts.get(wanted[0], 0) + np.array(
                [1, *(self._is_right(each, lesson, wanted) for each in verdicts)]
            )
        rows = [["class", "pictures", "right before", "right now"], *([name, *counts[name]] for name in sorted(counts))]
        origin = (
            "On the held-out pictures" if self._held_out else "On the pictures that it learned from, which flatter it"
        )
        return f"{origin}:\n{table(rows)}"

    def _is_right(self, verdict: Verdict, lesson: Lesson, wanted: Sequence[str]) -> bool:
        """An answer on an outlined finding says nothing of the other marks in its picture."""
        focus = lesson.focus if lesson.focus and lesson.focus.is_outlined else None
        defect = focus.defect_in(verdict, lesson.picture.size) if focus else None
        said = defect or verdict
        if wanted[0] in self._sound:
            return said.outcome == HEALTHY or bool(focus and not defect and verdict.defects)
        return said.label in wanted and said.outcome in (FINDING, HEALTHY)

    def _frames(self, samples: Sequence[_Sample]) -> Iterator[tuple[Item, LabelledFile, bool]]:
        for sample, is_reviewed in samples:
            for item in sampled_items(sample.path, True, self._settings.data.every):
                yield item, sample, is_reviewed

    def _lessons(self, samples: Sequence[_Sample], step: int, is_quiet: bool = False) -> Iterator[Lesson]:
        for number, (item, sample, is_reviewed) in enumerate(self._frames(samples)):
            if number % step:
                continue
            frame = item if isinstance(item, Frame) else item.read()
            try:
                if frame.picture is None or frame.error:
                    raise UnreadableError(frame.error)
                lesson = self._lesson(frame.picture, sample, is_reviewed)
            except (UnreadableError, RegionError) as error:
                if not is_quiet:
                    log.error("%s: %s", frame.name, error)
                    self.unreadable += 1
                continue
            if not lesson.view.problem:
                yield lesson
            elif not is_quiet:
                self._without_rail += 1
                if self._without_rail <= _NAMED:
                    log.warning("%s is left out: %s. --roi shows where the rail is.", frame.name, lesson.view.problem)

    def _lesson(self, picture: Picture, sample: LabelledFile, is_reviewed: bool) -> Lesson:
        origin = int.from_bytes(hashlib.sha256(np.ascontiguousarray(picture.pixels).data).digest()[:7])
        cut = reviewed_rail(picture, sample, self._old.bundle.manifest) if is_reviewed else None
        rois = [] if is_reviewed else [Rect(*roi) for roi in self._settings.data.rois]
        picture, view, focus = cut or (picture, self._old.tiler(rois).view(picture), None)
        boxes = [box._replace(label=self._spelled(box.label)) for box in sample.boxes]
        return Lesson(picture, view, sample.label and self._spelled(sample.label), boxes, focus, origin)

    def _spelled(self, label: str) -> str:
        return self._spelling.get(class_key(label), label)


def _files(paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        for each in walk(path) if os.path.isdir(path) else [path]:
            if isinstance(each, OSError):
                raise RailedgeError(f"Cannot read {each.filename}: {each.strerror}.")
            yield each


def _card(manifest: Manifest, old: Bundle, scores: str) -> str:
    original = old.folder / CARD_FILE
    return (
        f"# An adapted model\n\nIts forest was fitted again with {manifest.about['adapted_to']} more pictures. "
        "It holds none of them. Its trunk is that of the model below, whose scores no longer apply.\n\n"
        f"```text\n{scores}\n```\n\n" + (original.read_text(encoding="utf-8") if original.is_file() else "")
    )
