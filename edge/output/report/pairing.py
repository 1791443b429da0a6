"""This module pairs the findings of a new survey with those of an old one."""

from pathlib import Path
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

import numpy as np

from edge.core.records import Finding
from edge.output.report.ground import NeighbourGrid, same_rail
from edge.output.report.likeness import SAME, likeness
from edge.survey.class_names import usual_name

_AGREEING_M = 0.5
CLOSE_M = 1.5  # a defect's place is never known much better than the length of the view
_SPREADS = 4
_LEAST_AGREEING, _MOST_VOTES = 3, 1500
_NEIGHBOURS = 7


class Spot(NamedTuple):
    """A spot is a finding on the flat map that both surveys share."""

    finding: Finding
    point: Optional[complex]
    rail: str  # as the new survey would name it
    picture: Optional[Path]


class Pair(NamedTuple):
    """A pair is two findings that may be one defect."""

    later: int  # indexes into the two lists of spots
    earlier: int
    offset: complex  # from the earlier to the later, in metres
    residual_m: float = 0.0  # what is left of that once the receivers' common error is taken out


class Pairing:
    """Pairs findings one to one. `pairs` is keyed by the index of the later finding.

    Defects may lie closer together than a receiver's error, but that error moves neighbouring defects alike. Where
    enough pairs show it, `offset` is that error, and `tolerance_m` is narrowed to how well they agree.
    """

    def __init__(self, later: Sequence[Spot], earlier: Sequence[Spot], tolerance_m: float) -> None:
        self._later, self._earlier = later, earlier
        self._likenesses: Dict[Pair, Optional[float]] = {}
        candidates = list(self._candidates(tolerance_m))
        self.offset, self.tolerance_m = _common_offset(candidates), tolerance_m
        candidates = [pair._replace(residual_m=abs(pair.offset - (self.offset or 0))) for pair in candidates]
        self.pairs = _one_to_one(sorted(candidates, key=lambda pair: pair.residual_m))
        if len(self.pairs) >= _LEAST_AGREEING:
            self._narrow(candidates)
        elif candidates:  # too few to check each other, so the pictures go before the distance
            self.pairs = _one_to_one(sorted(candidates, key=lambda p: (not self.looks_alike(p), p.residual_m)))

    def _candidates(self, tolerance_m: float) -> Iterator[Pair]:
        grid = NeighbourGrid([spot.point for spot in self._earlier], tolerance_m)
        names = [usual_name(spot.finding.final_label) for spot in self._earlier]
        for later, (finding, point, rail, _) in enumerate(self._later):
            name = usual_name(finding.final_label)
            for _, earlier in grid.around(point) if point is not None else ():
                if names[earlier] == name and same_rail(rail, self._earlier[earlier].rail):
                    yield Pair(later, earlier, (point or 0) - (self._earlier[earlier].point or 0))

    def _narrow(self, candidates: List[Pair]) -> None:
        """The error drifts along a line, so each candidate is held against the pairs that were found nearest to it."""
        indexes = np.array(sorted(self.pairs))
        offsets = np.array([self.pairs[index].offset for index in sorted(self.pairs)], complex)

        def against_neighbours(pair: Pair) -> Pair:
            start = int(np.searchsorted(indexes, pair.later)) - _NEIGHBOURS // 2
            start = max(0, min(start, len(indexes) - _NEIGHBOURS))
            return pair._replace(residual_m=abs(pair.offset - _median(offsets[start : start + _NEIGHBOURS])))

        spread_m = float(np.median([against_neighbours(pair).residual_m for pair in self.pairs.values()]))
        self.tolerance_m = min(self.tolerance_m, max(CLOSE_M, _SPREADS * spread_m))
        ordered = sorted(map(against_neighbours, candidates), key=lambda pair: pair.residual_m)
        self.pairs = _one_to_one([pair for pair in ordered if pair.residual_m <= self.tolerance_m])

    def looks_alike(self, pair: Pair) -> bool:
        if pair not in self._likenesses:
            self._likenesses[pair] = likeness(self._later[pair.later].picture, self._earlier[pair.earlier].picture)
        return (self._likenesses[pair] or 0.0) >= SAME

    def doubt(self, pair: Pair) -> Optional[str]:
        """Returns why the two may not be one defect, or None if their places and their pictures agree."""
        doubts = []
        if pair.residual_m > CLOSE_M:
            doubts.append(f"their places differ by {pair.residual_m:.1f} m that other pairs do not explain")
        if not self.looks_alike(pair):
            doubts.append("a picture is missing" if self._likenesses[pair] is None else "their pictures differ")
        return "may be another defect: " + " and ".join(doubts) if doubts else None


def _one_to_one(best_first: Sequence[Pair]) -> Dict[int, Pair]:
    pairs: Dict[int, Pair] = {}
    taken = set()
    for pair in best_first:
        if pair.later not in pairs and pair.earlier not in taken:
            pairs[pair.later] = pair
            taken.add(pair.earlier)
    return pairs


def _common_offset(candidates: Sequence[Pair]) -> Optional[complex]:
    offsets = np.array([pair.offset for pair in candidates])
    possible = min(len({pair.later for pair in candidates}), len({pair.earlier for pair in candidates}))
    tried = sorted(offsets[:: 1 + len(offsets) // _MOST_VOTES].tolist(), key=abs)
    votes = [int((np.abs(offsets - offset) <= _AGREEING_M).sum()) for offset in tried]
    if not votes or max(votes) < max(_LEAST_AGREEING, 0.6 * possible):
        return None
    return _median(offsets[np.abs(offsets - tried[votes.index(max(votes))]) <= _AGREEING_M])


def _median(points: np.ndarray) -> complex:
    return complex(np.median(points.real), np.median(points.imag))
