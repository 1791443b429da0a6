"""This module keeps track of the rails that a camera has in view, and of which is the left one."""

from typing import Dict, NamedTuple, Tuple

from edge.core.view import View
from edge.survey.mark import ALL_RAILS

_SECOND_RAIL_FRAMES, _SECOND_RAIL_SHARE = 5, 0.1


class SeenRail(NamedTuple):
    """This is one rail, as the frames so far have shown it."""

    number: int
    across: float  # where it last lay across the picture, in pixels
    frames: int  # how many frames showed it


class RailsInView(NamedTuple):
    """These are the rails that the frames of a video have shown so far, and how their tiles lie."""

    seen: Tuple[SeenRail, ...] = ()
    turned: bool = False
    tiles_long: float = 0.0

    def after(self, view: View) -> "RailsInView":
        known = {rail.number: rail for rail in self.seen}
        for rail in view.rails + view.unjudged:
            frames = known[rail.number].frames if rail.number in known else 0
            known[rail.number] = SeenRail(rail.number, rail.across, frames + 1)
        return RailsInView(tuple(sorted(known.values())), view.turned, view.tiles_long)

    def names(self, rising_sign: int, given: str) -> Dict[int, str]:
        """Names the rails left and right as one faces rising chainage, for a camera that looks down."""
        rails = [rail.number for rail in sorted(self._running_rails(), key=lambda rail: rail.across)]
        if len(rails) <= 1:
            return dict.fromkeys([*rails, ALL_RAILS], given)
        if len(rails) == 2 and rising_sign:
            left_first = rails[:: rising_sign if self.turned else -rising_sign]
            return {ALL_RAILS: "both", **dict(zip(left_first, ("left", "right")))}
        return {ALL_RAILS: "all", **{rail: f"rail {number}" for number, rail in enumerate(rails, 1)}}

    def _running_rails(self) -> Tuple[SeenRail, ...]:
        """Leaves out a check rail, or a glint that passed for a rail now and then."""
        by_frames = sorted(self.seen, key=lambda rail: -rail.frames)
        most = by_frames[0].frames if by_frames else 0
        enough_for_second = max(_SECOND_RAIL_FRAMES, _SECOND_RAIL_SHARE * most)  # it may have been hidden for long
        return tuple(
            rail
            for rank, rail in enumerate(by_frames)
            if 2 * rail.frames >= most or (rank == 1 and rail.frames >= enough_for_second)
        )
