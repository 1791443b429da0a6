"""The rail finder runs three small networks, which tell a close-up, search a picture, and follow a rail."""

import functools
import math
from typing import Callable, List, NamedTuple, Optional, Sequence

import numpy as np

from edge.vision.acceptance import WIDEST_WITH_GROUND, backed_by, is_still_rail, one_track, overlap, widened_by
from edge.vision.follow import follow
from edge.vision.network_shapes import CLOSE_UP, FOLLOW, RUNS_ACROSS, RUNS_DOWN, SEARCH, NetworkShape
from edge.vision.rail_line import RailLine
from edge.vision.search import propose, search_scales
from engines.base import Cut, Engine
from engines.patch import Patch
from engines.picture import Picture

_MOST_SQUEEZE, _MOST_SQUARES = 2, 16
_EVEN, _LOGITS_AN_EVENNESS, _MOST_AGAINST = 0.86, 35.0, -1.3
_CLEAR_WIDTH_PX = 5.0  # in the search network's pixels; beside a narrower rail it may have missed another


class CloseUp(NamedTuple):
    """This is the finder's opinion on whether one head fills a picture."""

    probability: float
    turned: bool  # the head runs across the picture
    is_uneven: bool = False  # the picture is long and changes along its length, as a view of whole track does


class RailFinder:
    """The finder locates rail heads. It keeps nothing from one picture to the next, so threads may share it."""

    def __init__(self, open_network: Callable[[NetworkShape], Engine]) -> None:
        self._close_up, self._search, self._follow = map(open_network, (CLOSE_UP, SEARCH, FOLLOW))

    def close_up(self, picture: Picture) -> CloseUp:
        """Tell how likely it is that one head fills the picture from side to side."""
        return self.close_ups([picture])[0]

    def close_ups(self, pictures: Sequence[Picture]) -> List[CloseUp]:
        """Tell the same of several pictures, which is quicker in one batch."""
        cuts = [Cut(picture, _close_up_patches(*picture.size)) for picture in pictures]
        extraction = self._close_up.extract_all(cuts)
        rows, answers, first = iter(extraction.features.tolist()), [], 0
        for picture, patches in cuts:
            votes = [_softmax(next(rows)) for _ in patches]
            down, across = (sum(vote[each] for vote in votes) / len(votes) for each in (RUNS_DOWN, RUNS_ACROSS))
            if len(patches) == 1:
                answers.append(CloseUp(max(down, across), across > down))
            else:  # a row of squares can only be a rail that runs the picture's length
                turned = picture.size[0] > picture.size[1]
                squares = extraction.tiles[first : first + len(patches), :, :, 0]
                answers.append(_of_a_row(across if turned else down, squares, turned))
            first += len(patches)
        return answers

    def follow(self, picture: Picture, held: Sequence[RailLine], lost: Sequence[RailLine]) -> List[Optional[RailLine]]:
        """Return where each earlier line lies now, or None. A `lost` one has to be clearer than a `held` one."""
        rails: List[Optional[RailLine]] = []
        for index, line in enumerate(follow(self._follow, picture, [*held, *lost], steady=len(held))):
            is_taken = line and any(each and overlap(each, line) for each in rails)
            rails.append(
                line if line and not is_taken and is_still_rail(line, picture.size, index >= len(held)) else None
            )
        return rails

    def find(self, picture: Picture, known: Sequence[RailLine] = (), thorough: bool = True) -> List[RailLine]:
        """Return the `known` rails with their widths checked, and then any others.

        Unless it is `thorough`, it looks only for wide rails.
        """
        scales, rails = search_scales(picture.size), list(known)
        if known:  # other rails are as wide as these
            scales = [next((each for each in scales if known[0].width >= _CLEAR_WIDTH_PX * each), scales[-1])]
        for scale in scales if thorough else scales[:1]:
            proposals = propose(self._search, picture, scale)
            known = [_checked(line, proposals) for line in known]
            lines = self._followed_twice(
                picture, [line for line in proposals if not any(overlap(each, line) for each in known)]
            )
            rails = one_track(known, [*rails[len(known) :], *lines], picture.size)
            # A band that fills most of the picture may be the track bed, with the rails on it.
            if rails and _CLEAR_WIDTH_PX * scale <= rails[0].width < WIDEST_WITH_GROUND * min(picture.size):
                break
        return rails

    def _followed_twice(self, picture: Picture, proposals: Sequence[RailLine]) -> List[RailLine]:
        pairs = list(zip(proposals, proposals))
        for _ in range(2):  # the first look corrects the scale at which the second is taken
            followed = follow(self._follow, picture, [line for _, line in pairs])
            pairs = [(proposal, line) for (proposal, _), line in zip(pairs, followed) if line]
        return [backed_by(proposal, line) for proposal, line in pairs]


@functools.lru_cache(maxsize=16)
def _close_up_patches(width: int, height: int) -> Sequence[Patch]:
    short, long = sorted((width, height))
    if long <= _MOST_SQUEEZE * short:
        return (Patch(0, 0, width, 0, 0, height, CLOSE_UP.most_taps),)
    starts = np.linspace(0, long - short, min(-(-long // short), _MOST_SQUARES)).round().tolist()
    corners = [(0, start) if height == long else (start, 0) for start in starts]
    return tuple(Patch(x, y, short, 0, 0, short, CLOSE_UP.most_taps) for x, y in corners)


def _of_a_row(probability: float, squares: np.ndarray, turned: bool) -> CloseUp:
    """Weigh the network's opinion by the share of the lengthwise edges that run through a whole square.

    Nearly all do on a head. Stones, sleepers and fastenings have edges that start and end.
    """
    edges = np.diff(np.sqrt(squares.swapaxes(1, 2) if turned else squares, dtype=np.float32), axis=2)
    evenness = float(np.abs(edges.sum(axis=1)).sum() / (np.abs(edges).sum() + 1e-3))
    weighed = probability * math.exp(max(_LOGITS_AN_EVENNESS * (evenness - _EVEN), _MOST_AGAINST))
    return CloseUp(weighed / (weighed + 1 - probability), turned, evenness < _EVEN)


def _checked(line: RailLine, proposals: Sequence[RailLine]) -> RailLine:
    same = [each for each in proposals if overlap(each, line) and each.seen_length > line.seen_length / 2]
    return widened_by(max(same, key=lambda each: each.support), line) if same else line


def _softmax(logits: Sequence[float]) -> List[float]:
    shares = [math.exp(each - max(logits)) for each in logits]
    return [each / sum(shares) for each in shares]
