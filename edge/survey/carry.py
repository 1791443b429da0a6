"""This module carries reviews from one survey to another of the same recording, such as a new model makes.

A review goes to the new finding that lies at the same place and has the same class. Any other is kept with its picture,
so that a confirmed defect which the new model misses is still a finding, and what was labelled can still be trained on.
"""

import bisect
import collections
import contextlib
import os
import sqlite3
from pathlib import Path
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

import cv2
import numpy as np

from edge.survey import schema
from edge.survey.batch import Batch
from edge.survey.class_names import usual_name
from edge.survey.database import SurveyError, connect
from edge.survey.mark import FINDING, SAMPLE, UNCERTAIN, Extent, FramePosition, Mark
from edge.survey.pictures import is_stored
from edge.survey.record_reader import RecordReader, StoredMark
from edge.survey.reviews import RELABELLED, REVIEWED_SEVERITY, MarkKey, Review, log_review, writing
from edge.survey.store import Store
from engines.errors import brief
from engines.picture import Picture

_LEAST_SHARED = 0.6  # of the new finding's length, which the reviewer has to have seen
_MOST_ASIDE_MM = 10.0


class _Reviewed(NamedTuple):
    mark: Mark  # as the new survey would have it
    review: Review
    picture: Optional[Path]


@contextlib.contextmanager
def _reading(folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(connect(folder)) as database:
            yield database
    except (sqlite3.Error, ValueError, KeyError, TypeError) as error:
        raise SurveyError(f"The survey {folder.name} is damaged ({brief(error)}). Move it away.") from error


def has_reviews(folder: Path) -> bool:
    with _reading(folder) as database:
        return bool(database.execute("SELECT 1 FROM reviews LIMIT 1").fetchall())


def carry_reviews(old: Path, new: Path) -> Tuple[int, int]:
    """Returns how many reviews were carried, and how many were not, since their file or their picture is gone."""
    with _reading(old) as old_database, _reading(new) as new_database:
        earlier, later = RecordReader(old_database, old), RecordReader(new_database, new)
        stored = [each for each in later.all_marks() if not each.merged_into]
        moved = _Translation(earlier, later, _same_sources(old_database, new_database), stored)
        reviews = ((each, earlier.review(each)) for each in earlier.all_marks() if earlier.was_ever_reviewed(each))
        held = [(each, moved.mark(each.mark), review) for each, review in reviews if review.label or review.note]
    reviewed = [_Reviewed(mark, review, _picture_path(old, each)) for each, mark, review in held if mark]
    matches = _matches(reviewed, [each for each in stored if each.mark.kind == FINDING])
    kept = _keep_as_pictures(new, {n: each for n, each in enumerate(reviewed) if n not in matches})
    with writing(new) as database:
        schema.write_meta(database, {key: earlier.meta[key] for key in [REVIEWED_SEVERITY] if key in earlier.meta})
        for index, key in sorted({**matches, **kept}.items()):
            review = reviewed[index].review
            # It is saved as confirmed or rejected if the class says so.
            log_review(database, key, RELABELLED if review.label else None, review.label, review.note)
    return len(matches) + len(kept), len(held) - len(matches) - len(kept)


def _picture_path(folder: Path, stored: StoredMark) -> Optional[Path]:
    return folder / stored.picture if stored.picture and is_stored(folder, stored.picture) else None


def _same_sources(old: sqlite3.Connection, new: sqlite3.Connection) -> Dict[int, int]:
    """Gives the new number of each file that is unchanged. Its subtitles may have changed, and its folder."""

    def numbers(database: sqlite3.Connection) -> Dict[Tuple[str, str], int]:
        rows = database.execute("SELECT path, fingerprint, id FROM sources WHERE fingerprint IS NOT NULL")
        return {(os.path.basename(path), fingerprint.split()[0]): number for path, fingerprint, number in rows}

    earlier, later = numbers(old), numbers(new)
    if len(earlier) == len(later) == 1:  # a video may have been renamed
        return {a: b for (_, own), a in earlier.items() for (_, other), b in later.items() if own == other}
    return {number: later[key] for key, number in earlier.items() if key in later}


class _Translation:
    """Two models cut other tiles and follow other legs, but they saw the same frames."""

    def __init__(
        self, old: RecordReader, new: RecordReader, sources: Dict[int, int], stored: Sequence[StoredMark]
    ) -> None:
        self._old, self._new, self._sources = old, new, sources
        self._scale = (new.meta.get("tiles_in_view") or 1.0) / (old.meta.get("tiles_in_view") or 1.0)
        sightings = (frame for each in stored for frame in (each.mark.first, each.mark.best, each.mark.last))
        known = {frame.order[:2]: frame for frame in (*new.trail(), *sightings)}
        self._keys = sorted(known)
        self._frames = [known[key] for key in self._keys]

    def mark(self, mark: Mark) -> Optional[Mark]:
        """Returns None unless the new survey has its files."""
        if any(frame.source not in self._sources for frame in (mark.first, mark.best, mark.last)):
            return None
        first, best, last = map(self._frame, (mark.first, mark.best, mark.last))
        name, names = self._old.rail_name(mark), self._new.rail_names(first.source, best.leg)
        rail = next((number for number, each in names.items() if name and each == name), mark.rail)
        return mark._replace(first=first, best=best, last=last, rail=rail, extent=self._extent(mark, best))

    def _frame(self, old: FramePosition) -> FramePosition:
        frame = old._replace(source=self._sources[old.source], leg=None, odometer=None)
        index = bisect.bisect_left(self._keys, frame.order[:2])
        if self._keys[index : index + 1] == [frame.order[:2]]:
            return self._frames[index]
        if not 0 < index < len(self._keys):
            return frame
        before, after = self._frames[index - 1 : index + 1]
        if (before.source, before.leg) != (after.source, after.leg) or None in (before.odometer, after.odometer):
            return frame
        odometer = np.interp(frame.frame, [before.frame, after.frame], [before.odometer or 0, after.odometer or 0])
        return frame._replace(leg=before.leg, odometer=float(odometer))

    def _extent(self, mark: Mark, best: FramePosition) -> Optional[Extent]:
        old_middle, middle = mark.best.odometer, best.odometer
        is_photo = best.time_s is None
        if not mark.extent or best.leg is None or (None in (old_middle, middle) and not is_photo):
            return None
        return Extent(best.leg, *((middle or 0) + (end - (old_middle or 0)) * self._scale for end in mark.extent[1:]))


def _matches(reviewed: Sequence[_Reviewed], findings: Sequence[StoredMark]) -> Dict[int, MarkKey]:
    """Pairs them one to one, and gives the finding for each index into `reviewed` that has one."""
    by_cell: Dict[Tuple[int, int], List[StoredMark]] = collections.defaultdict(list)
    for finding in findings:
        for cell in _cells(finding.mark):
            by_cell[cell].append(finding)
    candidates = {
        (_shared(each, finding.mark), index, finding.id)
        for index, each in enumerate(reviewed)
        for cell in _cells(each.mark)
        for finding in by_cell[cell]
    }
    matches: Dict[int, MarkKey] = {}
    taken: Set[int] = set()
    for share, index, number in sorted(candidates, reverse=True):
        if share > 0 and index not in matches and number not in taken:
            matches[index] = FINDING, number
            taken.add(number)
    return matches


def _cells(mark: Mark) -> List[Tuple[int, int]]:
    extent = mark.extent
    return [(extent.leg, tile) for tile in range(int(extent.start), int(extent.end) + 1)] if extent else []


def _shared(reviewed: _Reviewed, new: Mark) -> float:
    """Returns their intersection over their union, or 0 if the review may be of something else."""
    old = reviewed.mark
    is_same_class = usual_name(new.label) in (usual_name(old.label), usual_name(reviewed.review.label))
    is_same_kind = (old.rail, old.task) == (new.rail, new.task) and (old.kind == UNCERTAIN or old.reason == new.reason)
    is_aside = None not in (old.offset_mm, new.offset_mm) and (
        abs((old.offset_mm or 0) - (new.offset_mm or 0)) > max(_MOST_ASIDE_MM, (old.width_mm or 0) / 2)
    )
    if not (is_same_class and is_same_kind and old.extent and new.extent) or is_aside:
        return 0.0
    (_, start, end), (_, new_start, new_end) = old.extent, new.extent
    common = min(end, new_end) - max(start, new_start)
    if common < _LEAST_SHARED * (new_end - new_start) or common <= 0:
        return 0.0
    return common / (max(end, new_end) - min(start, new_start))


def _keep_as_pictures(folder: Path, unmatched: Dict[int, _Reviewed]) -> Dict[int, MarkKey]:
    keys: Dict[int, MarkKey] = {}
    with contextlib.closing(Store(folder)) as store:
        for index, (mark, _, path) in unmatched.items():
            pixels = cv2.imdecode(np.fromfile(str(path), np.uint8), cv2.IMREAD_ANYCOLOR) if path else None
            if pixels is not None:
                reason = "" if mark.kind == UNCERTAIN else mark.reason
                store.commit(Batch([mark._replace(kind=SAMPLE, reason=reason, picture=Picture(pixels))]))
                keys[index] = SAMPLE, store.count(SAMPLE)
    with _reading(folder) as database:
        query = "SELECT id FROM marks WHERE kind = ? AND picture IS NOT NULL"
        pictured = {number for (number,) in database.execute(query, [SAMPLE])}
    return {index: key for index, key in keys.items() if key[1] in pictured}
