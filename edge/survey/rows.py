"""A survey's marks as plain rows, with their reviews."""

import json
import math
import sqlite3
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Tuple

from edge.core.classes import TrackClass, usual_role
from edge.core.fix import offset_m
from edge.core.verdict import LOW_CONFIDENCE
from edge.input.position.centreline import format_chainage
from edge.input.position.locator import iso_time
from edge.survey import schema
from edge.survey.mark import FINDING, GAP, UNCERTAIN, Mark, Place
from edge.survey.pictures import is_stored
from edge.survey.reviews import REJECTED, Review, latest_reviews
from edge.survey.severity import NO_ALARM, Rule, rules_for
from edge.vision.scale import ESTIMATED, GIVEN, MEASURED

Row = Dict[str, Any]
NOT_INSPECTED, ADDED = "not inspected", "added"
_PLACE = ("latitude", "longitude", "chainage", "chainage_m", "utc")
FINDING_COLUMNS = (
    *("id", "class", "severity", "code", "confidence", "line", "track", "rail", *_PLACE, "position_quality"),
    *("length_m", "source", "first_frame", "last_frame", "best_frame", "frames", "time_s", "continues_in"),
    *("picture", "model", "survey", "review", "merged_ids", "reviewed_class", "note", "heat_map", "uid"),
)
STRETCH_COLUMNS = (
    *("id", "kind", "reason", "line", "track", "rail", *_PLACE, *(f"end_{name}" for name in _PLACE), "length_m"),
    *("source", "first_frame", "last_frame", "time_s", "end_time_s", "picture"),
)
# The fringe of a finding is no separate doubt.
_MARKS = f"""
SELECT * FROM %s WHERE NOT (mark.kind = '{UNCERTAIN}' AND what = '{LOW_CONFIDENCE}' AND finish - start <= 1
AND EXISTS (
    SELECT 1 FROM marks WHERE leg = mark.leg AND kind = '{FINDING}' AND what IN (%s) AND rail = mark.rail
    AND finish BETWEEN mark.start AND mark.finish + 20 AND start <= mark.finish
)) ORDER BY mark.kind, mark.id"""
_CHANGED = "(SELECT kind, id FROM changes WHERE number BETWEEN {:d} AND {:d}) JOIN marks AS mark USING (kind, id)"
_LAST_FRAME = "SELECT max(frame) FROM trail WHERE source = ?"


def standing_class(finding: Row) -> str:
    """The reviewer's, if there is one."""
    return finding["reviewed_class"] or finding["class"]


class Rows:
    """It reads from `database` for as long as it is used."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self._folder = database, folder
        self.name = schema.storable(folder.resolve().name)
        self.meta = schema.read_meta(database)
        self.identity = schema.identity(self.meta)
        self.reviews = latest_reviews(database)
        self.ever_reviewed = {tuple(row) for row in database.execute("SELECT DISTINCT kind, id FROM reviews")}
        self.tile_m, self.scale_origin = self._scale()
        self._rules = {name: Rule(NO_ALARM) for name, _ in self.meta["model"]["classes"]}
        self._rules.update({name: Rule(**rule) for name, rule in self.meta["severity"].items()})

    def marks(self, changes: Optional[Tuple[int, int]] = None) -> Iterator[Tuple[sqlite3.Row, Mark]]:
        """All, or those whose latest change has a number in that range."""
        alarming = [name for name, rule in self.meta["severity"].items() if rule["severity"] != NO_ALARM]
        query = _MARKS % (_CHANGED.format(*changes) if changes else "marks AS mark", ", ".join("?" * len(alarming)))
        return ((row, schema.mark_from_row(row)) for row in self._database.execute(query, alarming).fetchall())

    def _scale(self) -> Tuple[Optional[float], str]:
        view_m, tiles = self.meta["options"]["view_m"], self.meta.get("tiles_in_view")
        if view_m and tiles:
            return view_m / tiles, GIVEN
        if self.meta.get("tile_m"):
            return self.meta["tile_m"], MEASURED
        return self.meta["tile_from_rail_m"], ESTIMATED

    def rule(self, name: str) -> Rule:
        if name not in self._rules:  # a reviewer's own class
            self._rules[name] = rules_for([TrackClass(name, usual_role(name))], None).get(name, Rule(NO_ALARM))
        return self._rules[name]

    def review(self, row: sqlite3.Row) -> Review:
        return self.reviews.get((row["kind"], row["id"]), Review())

    def is_finding(self, row: sqlite3.Row) -> bool:
        """The model's, or a defect that a reviewer saw where the model did not."""
        label = self.review(row).label
        return row["kind"] == FINDING or (bool(label) and self.rule(label).severity != NO_ALARM)

    def _one(self, query: str, key: int) -> Any:
        return (self._database.execute(query, [key]).fetchone() or [None])[0]

    def _source(self, place: Place) -> Optional[str]:
        return self._one("SELECT path FROM sources WHERE id = ?", place.source)

    def _existing(self, picture: Optional[str]) -> Optional[str]:
        return picture if picture and is_stored(self._folder, picture) else None

    def _common(self, mark: Mark, picture: Optional[str]) -> Row:
        first, last = mark.first, mark.last
        rail_names = json.loads(self._one("SELECT rail_names FROM legs WHERE leg = ?", mark.leg) or "{}")
        ends_there = last.source == first.source
        return {
            "line": self.meta["names"]["line"],
            "track": self.meta["names"]["track"],
            "rail": rail_names.get(str(mark.rail), ""),
            "length_m": self._length_m(mark),
            "source": self._source(first),
            "first_frame": first.frame,
            "last_frame": last.frame if ends_there else self._one(_LAST_FRAME, first.source),
            "picture": self._existing(picture),
        }

    def _length_m(self, mark: Mark) -> Optional[float]:
        if mark.leg > 0:
            return self.tile_m and round((mark.end - mark.start) * self.tile_m, 2)
        start, end = mark.first[4:6], mark.last[4:6]
        if None in start + end or mark.first == mark.last:
            return None
        return round(math.hypot(*offset_m(start, end)), 2)  # type: ignore[arg-type]

    def finding(self, row: sqlite3.Row, mark: Mark, merged_ids: List[int]) -> Row:
        """Of any mark with a picture: a reviewer may make a finding of it."""
        review, best, model = self.review(row), mark.best, self.meta["model"]
        rule = Rule(NO_ALARM) if review.verdict == REJECTED else self.rule(review.label or mark.what)
        in_first, is_the_models = best.source == mark.first.source, mark.kind == FINDING
        number = row["id"] if is_the_models else f"{mark.kind}-{row['id']}"
        values = {
            **self._common(mark, row["picture"]),
            **_place(best),
            **{"id": number, "uid": f"{self.identity}-{number}", "severity": rule.severity, "code": rule.code},
            "class": UNCERTAIN if mark.kind == UNCERTAIN else mark.what,
            "confidence": round(mark.confidence, 3),
            "position_quality": best.quality,
            "best_frame": best.frame if in_first else None,
            "frames": mark.frames,
            "merged_ids": " ".join(map(str, sorted(merged_ids))),
            "time_s": _rounded((best if in_first else mark.first).time_s, 3),
            "continues_in": None if mark.last.source == mark.first.source else self._source(mark.last),
            **{"model": f"{model['name']} {model['version']}", "survey": self.name},
            "review": ADDED if self.is_finding(row) and not is_the_models else review.verdict,
            **{"reviewed_class": review.label, "note": review.note},
            "heat_map": self._existing(row["picture"] and schema.heat_map_of(row["picture"])),
        }
        return {column: values[column] for column in FINDING_COLUMNS}

    def stretch(self, name: str, mark: Mark, picture: Optional[str]) -> Row:
        values = {
            **self._common(mark, picture),
            **_place(mark.first),
            **{f"end_{key}": value for key, value in _place(mark.last).items()},
            **{"id": name, "kind": NOT_INSPECTED if mark.kind == GAP else mark.kind, "reason": mark.what},
            **{"time_s": _rounded(mark.first.time_s, 3), "end_time_s": _rounded(mark.last.time_s, 3)},
        }
        return {column: values[column] for column in STRETCH_COLUMNS}


def _place(place: Place) -> Row:
    return {
        "latitude": _rounded(place.latitude, 8),
        "longitude": _rounded(place.longitude, 8),
        "chainage": None if place.chainage is None else format_chainage(place.chainage),
        "chainage_m": _rounded(place.chainage, 2),
        "utc": None if place.utc is None else iso_time(place.utc),
    }


def _rounded(value: Optional[float], digits: int) -> Optional[float]:
    return None if value is None else round(value, digits)
