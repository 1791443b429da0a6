"""This module turns what the fastener task reports of one stream into a survey's rows, findings and samples."""

import collections
import itertools
import os
from typing import Deque, Dict, List, Mapping, NamedTuple, Optional, Tuple

from edge.core.classes import HEALTHY
from edge.core.fastenings import BAD, FASTENERS, IN_A_ROW, SOUND, Bookmark, FastenerReport, Fastening
from edge.core.result import Result
from edge.survey.batch import Batch
from edge.survey.checkpoint import StreamState
from edge.survey.fastenings import CountedFastening
from edge.survey.mark import FINDING, SAMPLE, Extent, Mark

_RECENT_FRAMES = 32
_MOST_SAMPLES, _EASE = 200, 12  # one in 1 + (samples / _EASE)² sound fastenings is kept, for a reviewer to label


class _KeptFrame(NamedTuple):
    state: StreamState
    tile_px: float  # 0 if it had no tiles


class FasteningMarks:
    """A fastening is reported some frames after it has passed, so this keeps the places of the frames between."""

    def __init__(self, counted_to: Optional[Mapping[int, Bookmark]] = None) -> None:
        self.counted_to = dict(counted_to or {})  # for each rail
        self._kept: Dict[int, _KeptFrame] = collections.OrderedDict()  # by sequence
        self._recent: Deque[Tuple[int, _KeptFrame]] = collections.deque(maxlen=_RECENT_FRAMES)
        self._sequence, self._samples, self._waited = -1, 0, 0

    def origins(self) -> List[StreamState]:
        """Returns the frame, if any, that a resumed survey has to go back to, to learn and count what is not saved."""
        return [each.state for each in itertools.islice(self._kept.values(), 1)]

    def add(self, result: Result, state: StreamState, batch: Batch) -> None:
        report, rails = result.fasteners, result.view.rails
        if report.sequence == self._sequence or (report.oldest_sequence is None and not self._kept):
            return
        self._sequence, kept = report.sequence, _KeptFrame(state, rails[0].tiles[0].length if rails else 0.0)
        self._recent.append((report.sequence, kept))
        if report.may_be_named:
            self._kept[report.sequence] = kept
        self.save(report, batch)

    def save(self, report: FastenerReport, batch: Batch) -> None:
        for fastening in report.fastenings:
            sequence = fastening.frame.sequence
            self._save(fastening, self._kept.get(sequence) or dict(self._recent)[sequence], batch)
        oldest = report.sequence + 1 if report.oldest_sequence is None else report.oldest_sequence
        while self._kept and next(iter(self._kept)) < oldest:
            del self._kept[next(iter(self._kept))]

    def _save(self, fastening: Fastening, kept: _KeptFrame, batch: Batch) -> None:
        position, extent = kept.state.position, _extent(fastening, kept)
        leg, middle = (extent.leg, round((extent.start + extent.end) / 2, 2)) if extent else (None, None)
        what = fastening.rail, fastening.side, fastening.state
        batch.fastenings.append(
            CountedFastening(position.source, position.frame, *what, leg, middle, position.chainage)
        )
        self.counted_to[fastening.rail] = Bookmark(
            position.source,
            os.path.abspath(fastening.frame.source),
            position.frame,
            fastening.offset_px,
            fastening.direction,
        )
        is_bad = fastening.state in BAD
        if is_bad or (fastening.state == SOUND and self._is_sample_due()):
            mark = Mark(
                kind=FINDING if is_bad else SAMPLE,
                label=fastening.label if is_bad else HEALTHY,
                reason=IN_A_ROW if fastening.in_a_row else "",
                task=FASTENERS,
                rail=fastening.rail,
                extent=extent if is_bad else None,
                confidence=fastening.confidence,
                picture=fastening.picture(),
                offset_mm=fastening.aside_mm,
                first=position,
                last=position,
                best=position,
            )
            batch.marks.append(mark)

    def _is_sample_due(self) -> bool:
        self._waited += 1
        if self._samples >= _MOST_SAMPLES or self._waited <= (self._samples // _EASE) ** 2:
            return False
        self._samples, self._waited = self._samples + 1, 0
        return True


def _extent(fastening: Fastening, kept: _KeptFrame) -> Optional[Extent]:
    """The odometer counts tiles of the head, which passes faster than the ground."""
    position, reading = kept.state.position, kept.state.reading
    if position.leg is None or position.odometer is None or not kept.tile_px or reading is None:
        return None
    tiles_a_pixel = (reading.parallax or 1.0) / kept.tile_px
    middle, half = position.odometer + fastening.offset_px * tiles_a_pixel, fastening.patch.length * tiles_a_pixel / 2
    return Extent(position.leg, middle - half, middle + half)
