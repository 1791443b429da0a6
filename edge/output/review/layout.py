"""This module lays one camera's legs end to end, so that its whole survey is one line, and finds chainage on it.

A place on the line is in metres from its start. Within a leg it goes by the pictures, so they are never stretched.
"""

import collections
import itertools
import math
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from edge.core.chainage import ChainageForm
from edge.survey.distance import apart_m
from edge.survey.mark import Extent, FramePosition
from edge.survey.route import Span, frame_key

_LEAST_BREAK_M, _UNKNOWN_BREAK_M = 0.02, 0.25
# Chainage that changes more than this between two frames has jumped, and says nothing of the track between them.
_MOST_STRETCH, _SLACK_M = 3.0, 10.0
Tick = Tuple[float, str]


class Leg(NamedTuple):
    """This says where a leg lies on the line."""

    span: Span
    origin_m: float  # where its odometer reads 0
    tile_m: float  # below 0 if its odometer falls along the line
    first_frame: FramePosition

    def place(self, tiles: float) -> float:
        return self.origin_m + tiles * self.tile_m

    def tiles(self, place: float) -> float:
        return (place - self.origin_m) / self.tile_m


class Layout:
    """A layout has a place for each of the `extents`. `frames` are those of the camera's frames that are known."""

    def __init__(self, extents: Iterable[Extent], frames: Iterable[FramePosition], tile_m: float) -> None:
        frames = sorted({each.order: each for each in frames if each.time_s is not None}.values(), key=frame_key)
        self.legs = _laid_out(extents, frames, tile_m)
        self.length_m = max((leg.span[1] for leg in self.legs.values()), default=0.0)
        placed = [(place, frame) for place, frame in zip(map(self._on_a_leg, frames), frames) if place is not None]
        self._frame_keys, self._frame_places = np.array([(frame_key(f), at) for at, f in placed]).reshape(-1, 2).T
        # Where the camera went back over the same rail, the first pass gives the chainage.
        furthest = itertools.accumulate([-math.inf, *(place for place, _ in placed)], max)
        knots = [(place, frame.chainage) for (place, frame), before in zip(placed, furthest) if place > before]
        self._places, self._chainages = np.array(knots, float).reshape(-1, 2).T
        with np.errstate(invalid="ignore"):  # a frame with no chainage has NaN
            self._is_known = np.abs(np.diff(self._chainages)) <= _MOST_STRETCH * np.diff(self._places) + _SLACK_M

    def _on_a_leg(self, frame: FramePosition) -> Optional[float]:
        leg = None if frame.leg is None else self.legs.get(frame.leg)
        return leg.place(frame.odometer) if leg and frame.odometer is not None else None

    def span(self, extent: Extent) -> Optional[Span]:
        leg = self.legs.get(extent.leg)
        ends = sorted(map(leg.place, extent[1:])) if leg else None
        return (ends[0], ends[1]) if ends else None

    def between(self, first: FramePosition, last: FramePosition) -> Span:
        """Returns the camera's way between two frames, which need not show track."""
        low, high = sorted(map(self._place_of, (first, last)))
        return low, high

    def _place_of(self, frame: FramePosition) -> float:
        place = self._on_a_leg(frame)
        if place is None:
            return float(np.interp(frame_key(frame), self._frame_keys, self._frame_places, 0.0, self.length_m))
        return place

    def place_at(self, chainage: float, slack_m: float) -> Optional[float]:
        """Returns the first place with this chainage, or else one within `slack_m` of it."""
        before, after = self._chainages[:-1] - chainage, self._chainages[1:] - chainage
        with np.errstate(invalid="ignore"):
            steps = np.flatnonzero(self._is_known & (before * after <= 0) & (before != after))
            near = np.flatnonzero(np.abs(self._chainages - chainage) <= slack_m)
        if len(steps):
            return self._within(int(steps[0]), chainage)
        return float(self._places[near[np.abs(self._chainages[near] - chainage).argmin()]]) if len(near) else None

    def _within(self, step: int, chainage: float) -> float:
        (start, end), (first, last) = self._places[step : step + 2], self._chainages[step : step + 2]
        return float(start + (end - start) * (chainage - first) / (last - first))

    def chainage_ticks(self, span: Span, apart_m: float, form: ChainageForm) -> List[Tick]:
        """Returns round chainages, about `apart_m` apart. There are none where chainage is not known."""
        units = max(0.1, round_step(apart_m / form.small_m))
        step_m, form = units * form.small_m, form._replace(decimals=max(form.decimals, int(units < 1)))
        ticks: List[Tick] = []
        in_view = self._is_known & (self._places[1:] > span[0]) & (self._places[:-1] < span[1])
        counts = np.floor(np.nan_to_num(self._chainages) / step_m).astype(np.int64)
        for step in np.flatnonzero(in_view & (counts[1:] != counts[:-1])).tolist():
            low, high = sorted(counts[step : step + 2].tolist())
            for count in range(low + 1, high + 1)[:: 1 if counts[step] == low else -1]:
                place = self._within(step, count * step_m)
                if span[0] <= place <= span[1] and (not ticks or place - ticks[-1][0] >= 0.7 * apart_m):
                    ticks.append((place, form.format(count * step_m)))
        return ticks


def distance_ticks(span: Span, apart_m: float) -> List[Tick]:
    step = round_step(apart_m)
    return [(n * step, f"{n * step:g} m") for n in range(math.ceil(span[0] / step), math.floor(span[1] / step) + 1)]


def round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * each for each in (1, 2, 5, 10) if power * each >= least)


def _laid_out(extents: Iterable[Extent], frames: Sequence[FramePosition], tile_m: float) -> Dict[int, Leg]:
    ends: Dict[int, List[float]] = collections.defaultdict(list)
    for number, start, end in extents:
        ends[number] += [start, end]
    of_leg: Dict[int, List[FramePosition]] = collections.defaultdict(list)
    for frame in frames:
        if frame.leg in ends and frame.odometer is not None:
            of_leg[frame.leg].append(frame)
    legs: Dict[int, Leg] = {}
    end_m, before = 0.0, None
    for number, own in of_leg.items():
        odometers = [frame.odometer or 0.0 for frame in own]
        low, high = min(ends[number] + odometers), max(ends[number] + odometers)
        # A leg of one frame shows no direction, so it takes that of the leg before.
        travel = max((each - odometers[0] for each in odometers), key=abs) or (before[0].tile_m if before else 1.0)
        scale, entry = math.copysign(tile_m, travel), low if travel > 0 else high
        if before:
            way_m = _way_between(before[1], own[0])
            pictured_m = end_m - before[0].place(before[1].odometer or 0.0) + (odometers[0] - entry) * scale
            end_m += _UNKNOWN_BREAK_M if way_m is None else max(_LEAST_BREAK_M, way_m - pictured_m)
        legs[number] = leg = Leg((end_m, end_m + (high - low) * tile_m), end_m - entry * scale, scale, own[0])
        end_m, before = leg.span[1], (leg, own[-1])
    return legs


def _way_between(first: FramePosition, second: FramePosition) -> Optional[float]:
    return apart_m(first.point, second.point) if first.point and second.point else None
