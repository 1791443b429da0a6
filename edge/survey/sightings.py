"""This module pools the sightings of one outlined mark, and tells how steadily it was seen."""

import collections
import statistics
from typing import Any, DefaultDict, Dict, Iterable, List, Mapping, NamedTuple, Sequence, Set, Tuple

from edge.core import verdict
from edge.core.result import Result
from edge.core.verdict import Defect, TileVerdict
from edge.core.view import TILE_PARTS, Rail
from edge.survey.class_names import is_gap
from edge.survey.mark import Extent, FramePosition, Mark
from edge.survey.places import Place, Range, agreed_length, hull, shared
from edge.survey.portrait import Portrait, portrait_of
from edge.survey.severity import CRITICAL, USUAL_THRESHOLD, Rule
from edge.survey.weighing import is_sure_alone

_CUT_OFF_WEIGHT = 0.2  # of a sighting that the frame's edge cuts, beside a whole one
_VIEWPOINTS_PER_TILE = 8
_FRAGMENT, _MUCH_LONGER = 1 / 3, 1.5  # shares of a mark's length, and of its longest picture's


class Look(NamedTuple):
    """A look is what one frame showed of the rails, without its pixels."""

    position: FramePosition
    edge: float  # of the view, on the odometer
    measured_run: int  # changes wherever the pictures themselves did not show how far the track had moved
    rails: Tuple[Rail, ...]
    tiles: Tuple[TileVerdict, ...]
    shadows: Tuple[List[bool], ...]

    def place_of(self, defect: Defect) -> Place:
        starts, half = self.rail(defect.rail).starts, defect.width_mm / 2
        along = float(self.edge + defect.along[0]), float(self.edge + defect.along[1])
        in_view = hull(along, (self.edge + starts[0], self.edge + starts[-1] + 1))
        return Place(defect.rail, along, (float(defect.offset_mm - half), float(defect.offset_mm + half)), in_view)

    def rail(self, number: int) -> Rail:
        return next(rail for rail in self.rails if rail.number == number)

    def showed(self, rail: int, along: Range) -> bool:
        """Tells whether usable tiles out of the shadow covered that rail, or a tile's length of it."""
        starts = ((each.number, self.edge + start) for each in self.rails for start in each.starts)
        covered, reached = 0.0, along[0]
        for index, ((number, start), tile) in enumerate(zip(starts, self.tiles)):
            if number != rail or shared((start, start + 1), along) < 0:
                continue
            parts = ((start + part / TILE_PARTS, start + (part + 1) / TILE_PARTS) for part in range(TILE_PARTS))
            shadows = zip(parts, self.shadows[index] if self.shadows else ())
            if tile.outcome != verdict.UNUSABLE and not any(dark and shared(part, along) > 0 for part, dark in shadows):
                covered += max(0.0, shared((start, start + 1), (reached, along[1])))
                reached = max(reached, min(start + 1, along[1]))
        return covered > 0.99 * min(along[1] - along[0], 1.0)


class _Best(NamedTuple):
    score: Tuple[bool, float]
    position: FramePosition
    place: Place
    portrait: Portrait


class Sightings:
    """Holds what the frames so far have shown of one mark. `origin` is kept for the caller."""

    def __init__(self, rules: Mapping[str, Rule], place: Place, position: FramePosition, origin: Any) -> None:
        self._rules = rules
        self.place, self.origin = place, origin
        self.first = self.last = position
        self.by_frame: Dict[int, Place] = {}  # by its sequence; an outline that was split is put together
        self.best: Dict[str, _Best] = {}  # for each class that some frame gave it
        self._longest: Dict[str, _Best] = {}
        self.critical: Set[str] = set()
        self.is_sure = False
        self.may_be_a_border = True  # it was only ever a doubtful gap along the very end of the view
        self._sums: DefaultDict[str, float] = collections.defaultdict(float)
        self._weight = self._alarmed = self._doubted = self._tiles = self._millimetres = 0.0

    def add(self, parts: Sequence[Tuple[Defect, Place]], look: Look, result: Result) -> None:
        """Takes the outlines that one frame has of this mark. Each counts by its share of their length."""
        self.last, length = look.position, sum(defect.length_mm + 1 for defect, _ in parts)
        for defect, place in parts:
            self.place = self.place.joined(place)
            self.by_frame[self.last.sequence] = self.by_frame.get(self.last.sequence, place).joined(place)
            self.may_be_a_border &= defect.outcome == verdict.UNCERTAIN and not place.is_whole and is_gap(defect.label)
            self._tiles += defect.along[1] - defect.along[0]
            self._millimetres += defect.length_mm
            share = (defect.length_mm + 1) / length
            self._pool(defect, share * (1.0 if place.is_whole else _CUT_OFF_WEIGHT))
            self.is_sure |= place.is_whole and is_sure_alone(self._rules[defect.label], defect.confidence)
            off_centre = abs(sum(place.along) - sum(place.in_view)) / (place.in_view[1] - place.in_view[0])
            score = place.is_whole, share * defect.confidence * (1 - off_centre / 2)
            best, longest = self.best.get(defect.label), self._longest.get(defect.label)
            is_best = best is None or score > best.score
            is_longest = longest is None or place.length > _MUCH_LONGER * longest.place.length
            if is_best or is_longest:
                assert result.frame.picture is not None
                portrait = portrait_of(defect, look.rail(defect.rail), result.frame.picture)
                shown = _Best(score, look.position, place, portrait)
                if is_best:
                    self.best[defect.label] = shown
                if is_longest:
                    self._longest[defect.label] = shown

    def _pool(self, defect: Defect, weight: float) -> None:
        rule = self._rules[defect.label]
        # A class that follows from the outline's shape may have no probability of its own.
        for name, probability in {**defect.probabilities, defect.label: defect.confidence}.items():
            self._sums[name] += weight * probability
        self._weight += weight
        self._doubted += weight * (defect.outcome == verdict.UNCERTAIN)
        if defect.outcome == verdict.FINDING and rule.can_alarm:
            self._alarmed += weight
            if rule.severity == CRITICAL and (rule.threshold <= max(defect.confidence, USUAL_THRESHOLD)):
                self.critical.add(defect.label)

    @property
    def leading_label(self) -> str:
        return max(self.best, key=self._sums.__getitem__)

    @property
    def means(self) -> Dict[str, float]:
        return {name: self._sums[name] / self._weight for name in self._rules}

    @property
    def is_alarmed(self) -> bool:
        """Tells whether most of the sightings were findings."""
        return self._alarmed > self._weight / 2

    @property
    def is_suspect(self) -> bool:
        """Tells whether most of the sightings were findings or uncertain."""
        return self._alarmed + self._doubted > self._weight / 2

    def steadiness(self, looks: Iterable[Look]) -> float:
        """Returns the share of the looks at its place in which it was outlined.

        Each of the camera's places counts once, so that a stop has no sway. A miss counts only where the pictures'
        own motion ties that look to a sighting, since otherwise the mark may lie elsewhere.
        """
        looks = list(looks)
        runs = {look.measured_run for look in looks if look.position.sequence in self.by_frame}
        along = agreed_length(list(self.by_frame.values())) or self.place.along
        hits: DefaultDict[int, List[bool]] = collections.defaultdict(list)
        for look in looks:
            is_hit = look.position.sequence in self.by_frame
            if is_hit or (look.measured_run in runs and look.showed(self.place.rail, along)):
                hits[round(look.edge * _VIEWPOINTS_PER_TILE)].append(is_hit)
        return sum(sum(each) / len(each) for each in hits.values()) / len(hits) if hits else 1.0

    def mark(self, kind: str, label: str, leg: int) -> Mark:
        """Returns it as a mark of that class, with the size that its frames agree on."""
        pictured, places = label if label in self.best else self.leading_label, list(self.by_frame.values())
        best, longest = self.best[pictured], self._longest[pictured]
        along = agreed_length(places) or best.place.along
        # Of a mark that is longer than the view, only fragments are ever seen whole, and they do not show its size.
        if best.place.length < _FRAGMENT * min(along[1] - along[0], longest.place.length):
            best = longest
        if label in self.critical and shared(along, best.place.along) <= 0:
            along = hull(along, best.place.along)
        trusted = [place for place in places if place.is_whole] or places
        left, right = (statistics.median(place.across[side] for place in trusted) for side in (0, 1))
        return Mark(
            kind=kind,
            label=label,
            rail=self.place.rail,
            extent=Extent(leg, float(along[0]), float(along[1])),
            first=self.first,
            last=self.last,
            best=best.position,
            frames=len(places),
            confidence=float(self.means[label]),
            picture=best.portrait.picture,
            outline=best.portrait.outline,
            length_mm=float((along[1] - along[0]) * self._millimetres / max(self._tiles, 1e-6)),
            width_mm=float(right - left),
            offset_mm=float(left + right) / 2,
        )
