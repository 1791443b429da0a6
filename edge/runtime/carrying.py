"""This module spares a frame its judging where the frames around it have shown all of its rail to be sound.

Frames come in groups, whose last is always judged. The others carry the verdict of the judged frame before them if:

- both judged frames are sound in every tile, with no mark, flaw or shadow;
- the heads' own grain shows that they share about half of their rail, so none of it lay only at a picture's edge; and
- their own pixels show nothing on the heads that those two do not.

Otherwise the group is halved, and each half is treated in the same way.
"""

from typing import Callable, Iterator, List, Optional, Sequence

from edge.core.frame import Frame, Item
from edge.core.result import Result, StageTimes
from edge.core.texture import Shift
from edge.core.verdict import HEALTHY, Verdict
from edge.core.view import MOST_STEP, View
from edge.runtime.share import Judging, TiledFrame
from edge.vision.head_levels import shows_nothing_else
from edge.vision.motion import certain_shift

_MOST_MOVED = 0.52  # of the rail that a frame's tiles cover
_GROUP_FRAMES, _PARALLAX_EVERY = 4, 32
Before = Callable[[], Optional[Result]]  # gives the result of the frame before, and may have to wait for it


def leaves_group_open(item: Item, is_live: bool) -> bool:
    """Tells whether the next frame belongs with this one. A camera's frame never waits for one that is yet to come.

    A recording's groups go by the frames' numbers, so that a resumed or a shared inspection makes the same ones.
    """
    if not isinstance(item, Frame) or item.time_s is None or item.picture is None:
        return False
    return item.is_overtaken if is_live else (item.number + 1) % _GROUP_FRAMES > 0


def groups_of(frames: Sequence[TiledFrame], is_live: bool) -> Iterator[List[TiledFrame]]:
    group: List[TiledFrame] = []
    for each, following in zip(frames, [*frames[1:], None]):
        group.append(each)
        goes_on = following and leaves_group_open(each.frame, is_live) and _follows(each.frame, following.frame)
        if not (goes_on or each.frame.is_spare):
            yield group
            group = []


def is_sound(verdict: Verdict, sound_class: str) -> bool:
    is_clear = verdict.outcome == HEALTHY and not verdict.is_marked
    return is_clear and {tile.label for tile in verdict.tiles} == {sound_class}


class Carrier:
    """Gives a group's frames their results. It keeps nothing between calls, so threads may share it."""

    def __init__(self, judge: Judging, sound_class: str) -> None:
        self._judge, self._sound_class = judge, sound_class

    def results(self, before: Before, between: Sequence[TiledFrame], last: Result) -> List[Result]:
        """Returns the results of the frames `between` the one before the group and its `last`, and then that."""
        if not between:
            return [last]
        earlier = before() if self._is_clear(last) else None
        shift = self._shift_over(earlier, between, last) if earlier and self._is_clear(earlier) else None
        if earlier and shift:
            return list(_carried(earlier, between, last, shift))
        if between[0].frame.is_spare:
            dropped = sum(each.frame.dropped + 1 for each in between)
            return [last._replace(frame=last.frame._replace(dropped=last.frame.dropped + dropped))]
        half = (len(between) - 1) // 2
        (middle,) = self._judge([between[half]])
        return self.results(before, between[:half], middle) + self.results(lambda: middle, between[half + 1 :], last)

    def _is_clear(self, result: Result) -> bool:
        view = result.view
        if (
            result.texture is None
            or result.shadows
            or result.other_tasks
            or not is_sound(result.verdict, self._sound_class)
        ):
            return False
        steps = [after - start for rail in view.rails for start, after in zip(rail.starts, rail.starts[1:])]
        return view.along_rail and not view.unjudged and max(steps, default=0.0) <= MOST_STEP

    def _shift_over(self, earlier: Result, between: Sequence[TiledFrame], later: Result) -> Optional[Shift]:
        """Returns the motion between two clear frames, if they answer for those between them."""
        frames, view = [earlier.frame, *(each.frame for each in between), later.frame], earlier.view
        if not all(map(_follows, frames, frames[1:])):
            return None
        views = [later.view, *(each.view for each in between if not each.frame.is_spare)]
        if any(_numbers(each) != _numbers(view) or each.tiles_long != view.tiles_long for each in views):
            return None
        assert earlier.texture and later.texture
        shift = certain_shift(earlier.texture, later.texture, later.frame.number % _PARALLAX_EVERY < _GROUP_FRAMES)
        tiled = min(rail.tiles_long for rail in view.rails + later.view.rails)
        if shift is None or abs(shift.share) * view.tiles_long > _MOST_MOVED * tiled:
            return None
        first, *pictures, last = (frame.picture for frame in frames if frame.picture)
        return shift if shows_nothing_else(view, first, pictures, last) else None


def _follows(earlier: Frame, later: Frame) -> bool:
    """Tells whether two frames are whole pictures of one size, which one camera took in turn."""
    if not (earlier.picture and later.picture) or earlier.reason or later.reason:
        return False
    is_next = earlier.source == later.source and later.number == earlier.number + 1 + later.dropped
    return is_next and earlier.picture.size == later.picture.size


def _numbers(view: View) -> List[int]:
    return [rail.number for rail in view.rails + view.unjudged]


def _carried(earlier: Result, between: Sequence[TiledFrame], last: Result, shift: Shift) -> Iterator[Result]:
    """Yields the group's results. No vehicle changes its speed in so few frames, so they share the shift evenly."""
    each_frame = shift.share / (last.frame.number - earlier.frame.number)

    def shift_to(frame: Frame) -> Shift:
        return shift._replace(share=each_frame * (1 + frame.dropped))

    for frame, own, seconds in between:
        view, stages = earlier.view._replace(tiler_state=own.tiler_state), StageTimes(frame.decode_s, seconds)
        yield Result(frame, earlier.verdict, stages, view, is_carried=True, shift=shift_to(frame))
    yield last._replace(shift=shift_to(last.frame))
