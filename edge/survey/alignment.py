"""Each camera has a route of its own. This module lays one camera's route along another's."""

from typing import List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from edge.core.fix import offset_m
from edge.survey.mark import FramePosition
from edge.survey.route import Route
from edge.survey.tally import NOT_INSPECTED, Tally

_MOST_PROJECTED = 300
_SAME_TRACK_M, _FOR_HEADING_M = 15.0, 10.0
# Two cameras' scales may differ this much. A longer way on the other camera's route is track that this one missed.
_MOST_STRETCH, _SLACK_M = 1.5, 0.5
_HAIR_M = 1e-7
_Anchors = Tuple[np.ndarray, np.ndarray]  # indexes of a route's frames, and the leading route's metres at each


class Alignment(NamedTuple):
    """Takes a camera's own metres to those of the leading route. The default leaves them as they are."""

    sign: float = 1.0  # -1 if the camera went the other way
    own: np.ndarray = np.zeros(1)  # times `sign`, and rising
    shifts: np.ndarray = np.zeros(1)
    leaps: Sequence[float] = ()  # where, in `own`, track passed that this camera did not count
    frames: Tuple[int, int] = (0, 0)  # the first and the last that the leading route was seen to share

    def metres(self, own: np.ndarray) -> np.ndarray:
        return self._shifted(self.sign * own)

    def _shifted(self, own: np.ndarray) -> np.ndarray:
        return own + np.interp(own, self.own, self.shifts)

    def moved(self, tally: Tally) -> Tally:
        """Returns the camera's tally in the leading route's metres."""
        if len(tally.edges) < 2:
            return tally._replace(edges=self.metres(tally.edges))
        order = slice(None, None, int(self.sign))
        edges, states = self.sign * tally.edges[order], tally.states[:, order]
        leaps = np.array(self.leaps, float)
        cut = np.unique(np.concatenate([edges, leaps, leaps + _HAIR_M]))
        states = states[:, (np.searchsorted(edges, (cut[:-1] + cut[1:]) / 2) - 1).clip(0, len(edges) - 2)]
        for leap in leaps:
            states[:-1, (cut[:-1] >= leap) & (cut[:-1] < leap + _HAIR_M)] = NOT_INSPECTED
        return Tally(tally.rails, np.maximum.accumulate(self._shifted(cut)), states)


def aligned(route: Route, leading: Route, ahead_m: float) -> Alignment:
    """Lays `route` along `leading`. `ahead_m` is how far its camera is mounted ahead of the leading one.

    It goes by UTC if they ran at the same time, or else by their positions. With neither, they began together.
    """
    utcs, leading_utcs = ([frame.utc for frame in each.frames] for each in (route, leading))
    anchors = _by_time(utcs, leading_utcs, leading, ahead_m)
    if len(anchors[0]) < 2 and route.has_positions and leading.has_positions:
        anchors = _by_position(route, leading)
    elif len(anchors[0]) < 2:
        anchors = _by_time(elapsed(route.frames), elapsed(leading.frames), leading, ahead_m)
    indexes, common = anchors
    if not len(indexes):  # they never met, so it is other track
        return Alignment(shifts=np.array([leading.metres.max() - route.metres.min()]))
    own = route.metres[indexes]
    sign = -1.0 if np.dot(own - own.mean(), common - common.mean()) < 0 else 1.0
    order = np.lexsort((common, sign * own))
    own = sign * own[order] + 4 * _HAIR_M * np.arange(len(order))
    shifts = np.maximum.accumulate(common[order]) - own
    # What was judged on both sides of a leap keeps its length.
    breaks = np.cumsum([True, *np.logical_not(route.is_measured)])[indexes[order]]
    most_m = np.where(np.diff(breaks), 0.0, (_MOST_STRETCH - 1) * np.diff(own) + _SLACK_M)
    before = np.flatnonzero(np.diff(shifts) > most_m)
    leaps = (own[before] + own[before + 1]) / 2
    own = np.concatenate([own, leaps, leaps + _HAIR_M])
    shifts = np.concatenate([shifts, shifts[before], shifts[before + 1]])
    order = own.argsort()
    return Alignment(sign, own[order], shifts[order], leaps.tolist(), (int(indexes.min()), int(indexes.max())))


def elapsed(frames: Sequence[FramePosition]) -> List[float]:
    """Returns the seconds at each frame, as if each recording began as the one before it ended."""
    seconds: List[float] = []
    start_s = 0.0
    for before, frame in zip([*frames[:1], *frames], frames):
        start_s += (before.time_s or 0.0) * (before.source != frame.source)
        seconds.append(start_s + (frame.time_s or 0.0))
    return seconds


def _by_time(
    times: Sequence[Optional[float]], leading_times: Sequence[Optional[float]], leading: Route, ahead_m: float
) -> _Anchors:
    known = sorted((time, metres) for time, metres in zip(leading_times, leading.metres) if time is not None)
    if not known:
        return np.zeros(0, int), np.zeros(0)
    indexes = [index for index, time in enumerate(times) if time is not None and known[0][0] <= time <= known[-1][0]]
    moments = np.array([times[index] for index in indexes], float)
    return np.array(indexes, int), np.interp(moments, *np.array(known).T) + ahead_m


def _by_position(route: Route, leading: Route) -> _Anchors:
    located = [(frame.point, metres) for frame, metres in zip(leading.frames, leading.metres) if frame.point]
    own = [(index, frame.point) for index, frame in enumerate(route.frames) if frame.point]
    if len(located) < 2:  # its distances are an earlier format's chainage
        return np.zeros(0, int), np.zeros(0)
    points = np.array([complex(*offset_m(located[0][0], point)) for point, _ in located])
    metres = np.array([each for _, each in located])
    starts, steps, from_m, rises = points[:-1], np.diff(points), metres[:-1], np.diff(metres)
    # It goes straight on at both ends, or else every point beyond an end would be taken to lie at that end.
    for way in (-1, 1):
        end = (way * metres).argmax()
        along = points[end] - points[np.abs(metres - metres[end] + way * _FOR_HEADING_M).argmin()]
        along = along or points[end] - points[(way * metres).argmin()]
        starts, steps = np.append(starts, points[end]), np.append(steps, 2 * _SAME_TRACK_M * along / (abs(along) or 1))
        from_m, rises = np.append(from_m, metres[end]), np.append(rises, 2 * _SAME_TRACK_M * way)
    pairs = []
    for index, point in own[:: 1 + len(own) // _MOST_PROJECTED]:
        away = complex(*offset_m(located[0][0], point)) - starts
        shares = ((away * steps.conjugate()).real / np.maximum(np.abs(steps) ** 2, 1e-12)).clip(0, 1)
        distances = np.abs(away - shares * steps)
        step = distances.argmin()
        if distances[step] <= _SAME_TRACK_M:
            pairs.append((index, from_m[step] + shares[step] * rises[step]))
    pairs = [pair for pair in pairs if metres.min() - _SAME_TRACK_M < pair[1] < metres.max() + _SAME_TRACK_M]
    return np.array([index for index, _ in pairs], int), np.array([each for _, each in pairs], float)
