"""This module keeps hold of a camera's rails, and their numbers, from one frame to the next."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from edge.vision.acceptance import MOST_RAILS
from edge.vision.cross_sections import cross_sections, lies_still
from edge.vision.finder import RailFinder
from edge.vision.rail_line import RailLine
from engines.picture import Picture

_SEARCH_EVERY = 8  # frames, for a rail that has come into view; the known ones are followed at least as often
_SEARCH_BESIDE_A_TRACK = 64  # frames, while two rails are held
_STEADY, _STEADY_PX = 0.015, 2.0  # of the head's width; a narrow head may waver by up to twice that
_WHOLE = 0.98  # of a rail's length in the picture
_FRAMES_TO_JOIN = 3  # before a rail that appears beside known ones is believed
_NEAR_ITS_OLD_PLACE = 6.0  # in head widths


class TrackedRail(NamedTuple):
    """A tracked rail is one that a camera has shown, and may have lost again."""

    number: int
    line: RailLine  # where it was last seen
    frames_lost: int = 0
    frames_to_join: int = 0
    sections: str = ""  # across it where it was last followed, if it ran through that whole picture


class RailTracks(NamedTuple):
    """This is all that is carried from frame to frame. The same state and picture always give the same next state."""

    rails: Tuple[TrackedRail, ...] = ()
    frames: int = 0

    @property
    def in_view(self) -> List[TrackedRail]:
        return [rail for rail in self.rails if not (rail.frames_lost or rail.frames_to_join)]

    def after(self, picture: Picture, finder: RailFinder) -> "RailTracks":
        """Follow the known rails, unless they lie still. The picture is searched now and then, or if a rail is lost."""
        if self.frames % _SEARCH_EVERY and self._lie_still(picture):
            return RailTracks(self.rails, self.frames + 1)
        followed = self._followed(picture, finder)
        held = [rail for rail in followed if not rail.frames_lost]
        is_due = self.frames % (_SEARCH_BESIDE_A_TRACK if len(held) > 1 else _SEARCH_EVERY) == 0
        is_just_lost = any(rail.frames_lost == 1 for rail in followed)
        if len(held) < MOST_RAILS and (is_due or is_just_lost or not held):
            found = finder.find(picture, [rail.line for rail in held], thorough=is_due or is_just_lost)
            lost = [rail for rail in followed if rail.frames_lost]
            held = [rail._replace(line=line) for rail, line in zip(held, found)]
            followed = _with_found(held + lost, found[len(held) :])
        before = {rail.number: rail.line for rail in self.rails}
        rails = (_with_sections(rail, before.get(rail.number), picture) for rail in sorted(followed))
        return RailTracks(tuple(rails), self.frames + 1)

    def _lie_still(self, picture: Picture) -> bool:
        sought = [rail for rail in self.rails if rail.frames_lost < _SEARCH_EVERY]
        return bool(sought) and all(rail.sections and lies_still(picture, rail.line, rail.sections) for rail in sought)

    def _followed(self, picture: Picture, finder: RailFinder) -> List[TrackedRail]:
        # The rails that were held come first, so that a lost one cannot take their place.
        rails = sorted(self.rails, key=lambda rail: (rail.frames_lost > 0, rail.frames_to_join))
        sought = [rail for rail in rails if rail.frames_lost < _SEARCH_EVERY]
        lines = finder.follow(
            picture,
            [rail.line for rail in sought if not rail.frames_lost],
            [rail.line for rail in sought if rail.frames_lost],
        )
        line_of = {rail.number: line for rail, line in zip(sought, lines)}
        followed = []
        for rail in rails:
            line = line_of.get(rail.number)
            if line:
                followed.append(TrackedRail(rail.number, line, 0, max(0, rail.frames_to_join - 1)))
            elif not rail.frames_to_join:
                followed.append(rail._replace(frames_lost=rail.frames_lost + 1))
        return followed

    @classmethod
    def from_json(cls, data: Dict[str, Any]) -> "RailTracks":
        rails = (TrackedRail(**{**rail, "line": RailLine.from_json(rail["line"])}) for rail in data["rails"])
        return cls(tuple(rails), data["frames"])


def _with_sections(rail: TrackedRail, before: Optional[RailLine], picture: Picture) -> TrackedRail:
    """A rail that is in doubt or partly hidden gets none, and so is followed in the next frame.

    So does one whose line wavers. Its errors average out over the frames, unless one of them is kept for many.
    """
    line = rail.line
    low, high = line.within(picture.size)
    is_settled = not (rail.frames_lost or rail.frames_to_join) and line.seen_length > _WHOLE * (high - low)
    slack = max(_STEADY * line.width, min(_STEADY_PX, 2 * _STEADY * line.width))
    is_steady = before and max(before.distance_to(line), abs(before.width - line.width)) < slack
    return rail._replace(sections=cross_sections(picture, line) if is_settled and is_steady else "")


def _with_found(rails: List[TrackedRail], found: Sequence[RailLine]) -> List[TrackedRail]:
    """Give each line the number of the nearest lost rail, or else a new one."""
    if not found:
        return rails
    like = (rails[0].line if rails else found[0]).axes
    lines = sorted((line.aligned_with(like) for line in found), key=lambda line: line.across(0))
    kept = {rail.number: rail for rail in rails}
    lost = [rail for rail in rails if rail.frames_lost]
    is_any_held = len(lost) < len(rails)
    if len(lost) == len(lines) and not is_any_held:  # the camera has jumped, and the rails keep their order
        pairs = list(zip(sorted(lost, key=lambda rail: rail.line.across(0)), lines))
    else:
        pairs = sorted(
            ((rail, line) for rail in lost for line in lines), key=lambda pair: pair[0].line.distance_to(pair[1])
        )
    for rail, line in pairs:
        is_near = rail.line.distance_to(line) < _NEAR_ITS_OLD_PLACE * line.width
        if line in lines and kept[rail.number].frames_lost and (is_near or not is_any_held or len(kept) == MOST_RAILS):
            kept[rail.number] = TrackedRail(rail.number, line)
            lines.remove(line)
    for number, line in zip((each for each in range(MOST_RAILS) if each not in list(kept)), lines):
        kept[number] = TrackedRail(number, line, frames_to_join=_FRAMES_TO_JOIN if is_any_held else 0)
    return list(kept.values())
