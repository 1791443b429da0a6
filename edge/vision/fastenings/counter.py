"""This module judges the fastenings of one rail in their order, waiting where it has to see what comes after."""

import collections
from typing import Callable, Deque, Iterator, List, NamedTuple, Optional, Tuple

import numpy as np

from edge.core.fastenings import BAD, HIDDEN, MISSING, SIDES, SOUND, Fastening, FrameKey
from edge.vision.fastenings import layout, looks
from edge.vision.fastenings.looks import Glimpse, Judge
from edge.vision.fastenings.sleepers import Sleeper
from edge.vision.fastenings.strip import COLUMNS, ROWS_PER_HEAD, GroundStrip
from edge.vision.scale import RAIL_HEAD_M

_LOOK_AHEAD = 10  # sleepers; an odd fastening may be the first of another kind
_LONGEST_RUN = 25  # of findings on one side; after that, what is there is taken to be how this track looks
_HALF_SIZE = 0.18  # of the spacing; this square holds a fastening with some of its sleeper
_GLIMPSE_CELLS = looks.SIZE + 2 * looks.SLACK
_HALF_HEAD = 0.6 * ROWS_PER_HEAD


Namer = Callable[[List[Fastening]], List[Fastening]]  # may give a sleeper's fastenings other states and classes


class Judged(NamedTuple):
    """This is a sleeper with its two fastenings."""

    sleeper: Sleeper
    fastenings: List[Fastening]


class _Place:
    """This is where a fastening should be."""

    def __init__(self, strip: GroundStrip, sleeper: Sleeper, side: int) -> None:
        half = _HALF_SIZE * sleeper.layout.spacing * layout.CELL
        column = COLUMNS / 2 + (2 * side - 1) * sleeper.layout.distances[side] * layout.CELL
        reach = half * _GLIMPSE_CELLS / looks.SIZE
        cells = np.linspace(column - reach, column + reach, _GLIMPSE_CELLS) - COLUMNS / 2
        is_ground = ((2 * side - 1) * cells > _HALF_HEAD).astype(np.float32)
        self.glimpse = Glimpse(strip.square(column, sleeper.row, reach, looks.CELL * _GLIMPSE_CELLS), is_ground)
        self.cut_out = strip.cut_out(column, sleeper.row, half)
        self.is_whole = strip.start <= sleeper.row - 0.8 * half and sleeper.row + 0.8 * half <= strip.end
        outer_px = (column + (2 * side - 1) * 0.3 * half - COLUMNS / 2) * strip.pixel
        self.is_in_view = self.cut_out.band.axes.shows(outer_px)
        self.sleeper = sleeper
        self.state, self.confidence = "", 0.0

    @property
    def is_stranger(self) -> bool:
        return self.is_in_view and self.state != SOUND


class FasteningCounter:
    """Takes one rail's sleepers in order, and gives their fastenings in the same order."""

    def __init__(self, rail: int, name: Namer) -> None:
        self._rail, self._name, self._judges = rail, name, (Judge(), Judge())
        self._waiting: Deque[Tuple[_Place, _Place]] = collections.deque()
        self._bad: Optional[Judged] = None  # it waits to see whether the next sleeper is bad too
        self._strangers = [0, 0]  # how many in a row, on each side
        self.unlearned = 0  # sleepers that have passed without anything being learned from them

    @property
    def has_learned(self) -> bool:
        return any(judge.has_learned for judge in self._judges)

    @property
    def oldest_frame(self) -> Optional[FrameKey]:
        if self._bad:
            return self._bad.fastenings[0].frame
        return self._waiting[0][0].cut_out.band.frame if self._waiting else None

    def add(self, strip: GroundStrip, sleeper: Sleeper) -> None:
        places = _Place(strip, sleeper, 0), _Place(strip, sleeper, 1)
        if places[0].is_whole:
            for judge, place in zip(self._judges, places):
                if place.is_in_view:
                    place.state, place.confidence = judge.judge(place.glimpse)
            self._waiting.append(places)

    def settled(self, is_last: bool) -> Iterator[Judged]:
        """Yield each sleeper whose fastenings are judged for good. After the strip's last sleeper, that is all."""
        for sleeper, fastenings in self._judged(is_last):
            is_bad = any(each.state in BAD for each in fastenings)
            if self._bad:
                yield _in_a_row(self._bad) if is_bad else self._bad
            judged = Judged(sleeper, fastenings)
            self._bad = (_in_a_row(judged) if self._bad else judged) if is_bad else None
            if not is_bad:
                yield judged
        if is_last and self._bad:
            yield self._bad
            self._bad = None

    def _judged(self, is_last: bool) -> Iterator[Judged]:
        while self._waiting:
            strangers = [side for side, place in enumerate(self._waiting[0]) if place.is_stranger]
            if strangers and len(self._waiting) <= _LOOK_AHEAD and not is_last:
                return
            for side in strangers:
                self._try_further_kind(side)
            places = self._waiting.popleft()
            self._strangers = [(count + 1) * place.is_stranger for count, place in zip(self._strangers, places)]
            self.unlearned = 0 if self.has_learned else self.unlearned + 1
            if self.has_learned:
                fastenings = [self._fastening(side, place) for side, place in zip(SIDES, places) if place.is_in_view]
                yield Judged(places[0].sleeper, self._name(fastenings))

    def _try_further_kind(self, side: int) -> None:
        """The first that waits is a stranger. It may be the first of another kind."""
        judge, is_overdue = self._judges[side], self._strangers[side] >= _LONGEST_RUN
        places = [pair[side] for pair in self._waiting]
        strangers = [place for place in places if place.is_stranger]
        has_learned = judge.learn_kind(_glimpses(strangers), is_overdue)
        if not has_learned and judge.has_learned:
            # Some of the next kind may have passed for the last one.
            has_learned = judge.learn_kind(_glimpses(places[1:]), is_overdue, fitting=places[0].glimpse)
        for place in strangers if has_learned else ():
            place.state, place.confidence = judge.judge(place.glimpse)

    def _fastening(self, side: str, place: _Place) -> Fastening:
        cut_out, state = place.cut_out, _state(place)
        return Fastening(
            rail=self._rail,
            side=side,
            state=state,
            confidence=place.confidence,
            aside_mm=(sum(cut_out.columns) - COLUMNS) / 2 / ROWS_PER_HEAD * 1000 * RAIL_HEAD_M,
            frame=cut_out.band.frame,
            patch=cut_out.patch,
            offset_px=cut_out.offset_px,
            direction=cut_out.direction,
            picture=cut_out.picture,
        )


def _state(place: _Place) -> str:
    """Where no sleeper was seen, only a bare place between two that were is a finding."""
    sleeper = place.sleeper
    is_told = sleeper.is_seen or place.state == SOUND or (place.state == MISSING and sleeper.is_expected)
    return place.state if is_told else HIDDEN


def _in_a_row(judged: Judged) -> Judged:
    return judged._replace(fastenings=[each._replace(in_a_row=each.state in BAD) for each in judged.fastenings])


def _glimpses(places: List[_Place]) -> List[Glimpse]:
    return [place.glimpse for place in places if place.is_in_view and place.sleeper.is_seen][: _LOOK_AHEAD + 1]
