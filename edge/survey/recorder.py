"""Judged frames in, a survey out. It saves once a second, with the point from which it could go on."""

import os
import time
from typing import Any, Callable, Dict, Iterable, List, NamedTuple, Optional, Set, Tuple

from edge.core.fix import Geotag
from edge.core.result import Result
from edge.core.verdict import UNUSABLE
from edge.survey.evidence import Evidence, Key
from edge.survey.gaps import Gaps
from edge.survey.mark import SAMPLE, Mark, Place
from edge.survey.odometer import Odometer, Reading
from edge.survey.rails import Rails
from edge.survey.sampler import Sampler
from edge.survey.severity import Rule
from edge.survey.store import Store
from edge.survey.trip import Line, Trip
from edge.survey.writer import Writer

_COMMIT_S = 1.0
_TRAIL_S = 1.0
_MOST_PENDING = 64  # each may hold a picture
_RECENT = 16


class Counts(NamedTuple):
    frames: int = 0
    dropped: int = 0
    video_frames: int = 0  # judged frames that have a time, and the seconds that they cover
    video_s: float = 0.0


class ResumePoint(NamedTuple):
    """How things stood at one frame. To resume, that frame is read again and everything goes on from here."""

    path: str
    place: Place
    reading: Optional[Reading]
    trip: Trip
    rails: Rails
    counts: Counts
    video_start: Optional[float]

    @classmethod
    def from_json(cls, data: List[Any]) -> "ResumePoint":
        path, place, reading, trip, rails, counts, video_start = data
        return cls(
            path, Place(*place), reading and Reading(*reading), Trip(*trip), Rails(*rails), Counts(*counts), video_start
        )


class Recorder:
    def __init__(
        self,
        store: Store,
        rules: Dict[str, Rule],
        line: Line,
        view_m: Optional[float],
        on_saved: Callable[[int, Mark, str], None],
    ) -> None:
        self._store, self._line, self._view_m = store, line, view_m
        self._writer = Writer(store, lambda number, mark: on_saved(number, mark, store.path_of(mark.best.source)))
        self._odometer, self._evidence, self._gaps = Odometer(), Evidence(rules), Gaps()
        self._sampler = Sampler(store.count(SAMPLE))
        self._pending: List[Mark] = []
        self._trail: List[Place] = []
        self._source: Tuple[str, str, int] = ("", "", 0)  # as given, as stored, and its number
        self._trailed: Optional[Place] = None
        self._before: Optional[Place] = None
        self._now: Optional[ResumePoint] = None
        self._trip, self._rails, self._counts = Trip(), Rails(), Counts()
        self._rail_names: Dict[int, Tuple[Rails, Trip]] = {}  # for each leg, what its rails are named from
        self._committed = time.monotonic()
        self.resume_at: Optional[ResumePoint] = None
        # The frames up to `until` are read again only for the cells that were still open then.
        self._replay: Optional[Tuple[Tuple[int, int], Set[Key]]] = None
        resume = store.meta.get("resume")
        if resume:
            self.resume_at = ResumePoint.from_json(resume["from"])
            self._replay = tuple(resume["until"]), {(rail, index) for rail, index in resume["cells"]}
            self._trip, self._rails, self._counts = self.resume_at.trip, self.resume_at.rails, self.resume_at.counts

    def add(self, result: Result, where: Geotag) -> None:
        frame, tiles = result.frame, result.verdict.tiles
        source = self._source_number(frame.source)
        seen = any(tile.outcome != UNUSABLE for tile in tiles)
        resumed = self.resume_at and self.resume_at.place[:2] == (source, frame.number) and self.resume_at
        reading = self._odometer.advance(result, source, resumed.reading if resumed else None) if seen else None
        if resumed:
            self.resume_at = None
        else:
            if seen:
                follows_on = frame.time_s is not None and self._now and self._now.place.time_s is not None
                self._rails = (self._rails if follows_on else Rails()).after(result.view)
            tile_m = self._view_m / result.view.tiles_long if self._view_m and seen else None
            self._trip = self._trip.moved(self._line, where.fix, reading, tile_m)
            self._count(result, source)
        latitude, longitude, quality = where.fix[1:] if where.fix else (None, None, None)
        place = Place(source, frame.number, frame.time_s, where.utc, latitude, longitude, quality, self._trip.chainage)
        self._now = ResumePoint(
            self._source[1], place, reading, self._trip, self._rails, self._counts, where.video_start
        )
        if self._replay and place[:2] > self._replay[0]:
            self._replay = None

        if reading:
            self._rail_names[reading.leg] = self._rails, self._trip
            missing = set(self._rails.expected) - {rail.number for rail in result.view.rails}
            self._keep(self._gaps.seen(place, missing, None if resumed else reading.gap))
            self._keep(self._evidence.add(result, reading, place, self._now, self._replay and self._replay[1]))
        else:
            self._odometer.pass_over(result)
            self._keep(self._gaps.unseen(place, result.verdict.reason or UNUSABLE, bool(frame.error)))
        if not self._replay:
            self._keep(self._sampler.consider(result, place))
        self._rail_names[-source] = self._rails, self._trip  # the leg of gaps and samples
        self._extend_trail(place)
        interrupted = frame.error and frame.time_s is not None  # the next frame may be long in coming
        if interrupted or frame.time_s is None or (not seen and self._waited_long(place)):
            self._keep(self._evidence.settle_all())
        is_idle = self._writer.settle(wait=False)
        is_urgent = (interrupted or len(self._pending) >= _MOST_PENDING) and not self._writer.is_holding
        if is_urgent or (is_idle and time.monotonic() - self._committed >= _COMMIT_S):
            self._commit({"resume": self._resume_point()})
            self._writer.settle(wait=bool(interrupted))

    def _waited_long(self, place: Place) -> bool:
        origins = self._evidence.unsettled().values()
        return any(place.source != o.place.source or (place.time_s or 0) - o.place.time_s > 2 for o in origins)

    def _source_number(self, source: str) -> int:
        if source != self._source[0]:
            is_file = os.path.lexists(source)
            path = os.path.abspath(source) if is_file else source
            self._source = source, path, self._store.source_number(path, size_of(path))
        return self._source[2]

    def _count(self, result: Result, source: int) -> None:
        frame, before, counts = result.frame, self._now and self._now.place, self._counts
        counts = counts._replace(frames=counts.frames + (not frame.error), dropped=counts.dropped + frame.dropped)
        if before and before.source == source and frame.time_s is not None and not frame.error:
            elapsed = frame.time_s - (before.time_s or 0.0)
            counts = counts._replace(video_frames=counts.video_frames + 1, video_s=counts.video_s + elapsed)
        self._counts = counts

    def _extend_trail(self, place: Place) -> None:
        last = self._trailed
        if last and last.source != place.source and self._before:
            self._trail.append(self._before)  # the last frame of a video
        self._before = place
        if last is None or last.source != place.source or (place.time_s or 0) - (last.time_s or 0) >= _TRAIL_S:
            self._trail.append(place)
            self._trailed = place

    def _keep(self, marks: Iterable[Mark]) -> None:
        for mark in marks:
            for index in range(len(self._pending) - 1, max(-1, len(self._pending) - 1 - _RECENT), -1):
                if self._pending[index].touches(mark):
                    self._pending[index] = self._pending[index].joined(mark)
                    break
            else:
                self._pending.append(mark)

    def _resume_point(self) -> Any:
        if self._now is None or self._replay:  # until the replay is over, the old point still holds
            return self._store.meta.get("resume")
        cells = self._evidence.unsettled()
        return {
            "from": min([self._now, *cells.values()], key=lambda checkpoint: checkpoint.place.order),
            "until": self._now.place[:2],
            "cells": sorted(cells),
        }

    def _commit(self, meta: Dict[str, Any]) -> None:
        trip, now = self._trip, self._now
        meta.update(tiles_in_view=self._rails.tiles_long, counts=self._counts._asdict())
        meta.update(tile_m=trip.tile_m, length_m=trip.farthest_m and trip.farthest_m[1] - trip.farthest_m[0])
        if now:
            meta.update(reached=now.place)
        given = self._store.meta["names"]["rail"]
        legs = {leg: rails.names(way.rising_way(self._line), given) for leg, (rails, way) in self._rail_names.items()}
        self._writer.start(self._pending, self._trail, legs, meta)
        self._pending, self._trail, self._rail_names, self._committed = [], [], {}, time.monotonic()

    def finish(self, complete: bool) -> None:
        resume = None if complete else self._resume_point()
        self._keep(self._evidence.settle_all())
        self._trail += [self._now.place] if self._now else []
        self._commit({"resume": resume, "complete": complete})
        self._writer.settle(wait=True, may_hold=False)

    def close(self) -> None:
        self._writer.close()


def size_of(path: str) -> Optional[int]:
    return os.path.getsize(path) if os.path.isfile(path) else None
