"""The rails that a camera has in view: which should be there, and which is left."""

from typing import Dict, NamedTuple, Tuple

from edge.survey.mark import ALL_RAILS
from edge.vision.tiler import View

_FRAMES_TO_BE_EXPECTED = 10


class Rails(NamedTuple):
    # Number, place across the picture, and in how many frames it was seen.
    seen: Tuple[Tuple[int, float, int], ...] = ()
    expected: Tuple[int, ...] = ()  # a frame without one of these is a gap
    turned: bool = False
    side: int = 0
    tiles_long: float = 0.0

    def after(self, view: View) -> "Rails":
        known = {number: (centre, count) for number, centre, count in self.seen}
        for rail in view.rails:
            known[rail.number] = view.across(rail), known.get(rail.number, (0, 0))[1] + 1
        seen = tuple((number, centre, count) for number, (centre, count) in sorted(known.items()))
        steady = {number for number, _, count in _usual(seen) if count >= _FRAMES_TO_BE_EXPECTED}
        side = view.span(view.rails[0].tiles[0])[1]
        return Rails(seen, tuple(sorted(steady.union(self.expected))), view.turned, side, view.tiles_long)

    def names(self, rising_way: int, given: str) -> Dict[int, str]:
        """Left and right as one faces rising chainage, for a camera that looks down."""
        usual = {number for number, _, _ in _usual(self.seen)}.union(self.expected)
        rails = [number for number, _, _ in sorted(self.seen, key=lambda each: each[1]) if number in usual]
        if len(rails) <= 1:
            return dict.fromkeys([*rails, ALL_RAILS], given)
        if len(rails) == 2 and rising_way:
            left_first = rails[:: rising_way if self.turned else -rising_way]
            return {ALL_RAILS: "both", **dict(zip(left_first, ("left", "right")))}
        return {ALL_RAILS: "all", **{rail: f"rail {number}" for number, rail in enumerate(rails, 1)}}


def _usual(seen: Tuple[Tuple[int, float, int], ...]) -> Tuple[Tuple[int, float, int], ...]:
    """Not a check rail, or a glint that passed for one now and then."""
    return tuple(each for each in seen if 2 * each[2] >= max(count for _, _, count in seen))
