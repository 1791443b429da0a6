"""Reading a survey into plain rows."""

import collections
import contextlib
import json
import math
import sqlite3
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple

from edge.position.centreline import format_chainage
from edge.position.fix import offset_m
from edge.position.locator import iso_time
from edge.survey import schema
from edge.survey.mark import ALL_RAILS, FINDING, GAP, UNCERTAIN, Mark, Place
from edge.tiling.scale import ESTIMATED, GIVEN, MEASURED
from engines.errors import brief

Row = Dict[str, Any]
COMPLETE, CUT_SHORT, RECORDING = "complete", "cut short", "still recording"
_PLACE = ("latitude", "longitude", "chainage", "chainage_m", "utc")
FINDING_COLUMNS = (
    *("id", "class", "severity", "code", "confidence", "line", "track", "rail", *_PLACE, "position_quality"),
    *("length_m", "source", "first_frame", "last_frame", "best_frame", "frames", "time_s", "continues_in"),
    *("picture", "model", "survey", "review", "merged_ids"),
)
STRETCH_COLUMNS = (
    *("id", "kind", "reason", "line", "track", "rail", *_PLACE, *(f"end_{name}" for name in _PLACE), "length_m"),
    *("source", "first_frame", "last_frame", "time_s", "end_time_s", "picture"),
)
# The fringe of a finding is no separate doubt.
_MARKS = f"""
SELECT * FROM marks AS mark WHERE NOT (kind = '{UNCERTAIN}' AND what = 'low confidence' AND finish - start <= 1
AND EXISTS (
    SELECT 1 FROM marks WHERE leg = mark.leg AND kind = '{FINDING}' AND what IN (%s) AND rail = mark.rail
    AND finish BETWEEN mark.start AND mark.finish + 20 AND start <= mark.finish
)) ORDER BY kind, id"""


class Survey:
    def __init__(self, folder: Path) -> None:
        self.name = schema.storable(folder.resolve().name)
        try:
            with contextlib.closing(schema.connect(folder)) as database:
                database.execute("BEGIN")  # one moment's view of a survey that may be growing
                self.meta = schema.read_meta(database)
                alarming = [name for name, rule in self.meta["severity"].items() if rule["severity"] != "none"]
                rows = database.execute(_MARKS % ", ".join("?" * len(alarming)), alarming).fetchall()
                self._sources = dict(map(tuple, database.execute("SELECT id, path FROM sources")))
                self._rail_names = dict(map(tuple, database.execute("SELECT leg, rail_names FROM legs")))
                self._last_frames = dict(
                    map(tuple, database.execute("SELECT source, max(frame) FROM trail GROUP BY 1"))
                )
        except (sqlite3.Error, ValueError, KeyError) as error:
            raise schema.SurveyError(f"The survey {folder} is damaged ({brief(error)}). Copy it again.") from error
        self.state = COMPLETE if self.meta["complete"] else RECORDING if _is_locked(folder) else CUT_SHORT
        self.tile_m, self.scale_origin = self._scale()
        self._merged: Dict[int, List[int]] = collections.defaultdict(list)
        for row in reversed(rows):  # a row is only ever merged into an older one
            if row["kind"] == FINDING and row["merged_into"]:
                self._merged[row["merged_into"]] += [row["id"], *self._merged.pop(row["id"], [])]
        marks = [(row, schema.mark_from_row(row)) for row in rows if not row["merged_into"]]
        self.findings = [self._finding(row, mark) for row, mark in marks if mark.kind == FINDING]
        others = sorted((pair for pair in marks if pair[1].kind != FINDING), key=lambda pair: pair[1].first.order)
        self.stretches = [self._stretch(f"{mark.kind}-{row['id']}", mark, row["picture"]) for row, mark in others]
        if self.state == CUT_SHORT:
            reached = Place(*self.meta.get("reached", (0, 0)))
            rest = Mark(
                GAP, "survey cut short", ALL_RAILS, -1, 0, 0, reached, Place(reached.source, reached.frame), reached
            )
            self.stretches.append(self._stretch("gap-end", rest, None))

    def _scale(self) -> Tuple[Optional[float], str]:
        view_m, tiles = self.meta["options"]["view_m"], self.meta.get("tiles_in_view")
        if view_m and tiles:
            return view_m / tiles, GIVEN
        if self.meta.get("tile_m"):
            return self.meta["tile_m"], MEASURED
        return self.meta["tile_from_rail_m"], ESTIMATED

    def _common(self, mark: Mark, picture: Optional[str]) -> Row:
        first, last = mark.first, mark.last
        return {
            "line": self.meta["names"]["line"],
            "track": self.meta["names"]["track"],
            "rail": json.loads(self._rail_names.get(mark.leg, "{}")).get(str(mark.rail), ""),
            "length_m": self._length_m(mark),
            "source": self._sources.get(first.source),
            "first_frame": first.frame,
            "last_frame": last.frame if last.source == first.source else self._last_frames[first.source],
            "picture": picture,
        }

    def _length_m(self, mark: Mark) -> Optional[float]:
        if mark.leg > 0:
            return self.tile_m and round((mark.end - mark.start) * self.tile_m, 2)
        start, end = mark.first[4:6], mark.last[4:6]
        if None in start + end or mark.first == mark.last:
            return None
        return round(math.hypot(*offset_m(start, end)), 2)  # type: ignore[arg-type]

    def _finding(self, row: sqlite3.Row, mark: Mark) -> Row:
        rule, best, model = self.meta["severity"][mark.what], mark.best, self.meta["model"]
        in_first = best.source == mark.first.source
        values = {
            **self._common(mark, row["picture"]),
            **_place(best),
            **{"id": row["id"], "class": mark.what, "severity": rule["severity"], "code": rule["code"]},
            "confidence": round(mark.confidence, 3),
            "position_quality": best.quality,
            "best_frame": best.frame if in_first else None,
            "frames": mark.frames,
            "merged_ids": " ".join(map(str, sorted(self._merged.get(row["id"], [])))),
            "time_s": _rounded((best if in_first else mark.first).time_s, 3),
            "continues_in": None if mark.last.source == mark.first.source else self._sources[mark.last.source],
            **{"model": f"{model['name']} {model['version']}", "survey": self.name, "review": row["review"]},
        }
        return {column: values[column] for column in FINDING_COLUMNS}

    def _stretch(self, name: str, mark: Mark, picture: Optional[str]) -> Row:
        values = {
            **self._common(mark, picture),
            **_place(mark.first),
            **{f"end_{key}": value for key, value in _place(mark.last).items()},
            **{"id": name, "kind": "not inspected" if mark.kind == GAP else mark.kind, "reason": mark.what},
            **{"time_s": _rounded(mark.first.time_s, 3), "end_time_s": _rounded(mark.last.time_s, 3)},
        }
        return {column: values[column] for column in STRETCH_COLUMNS}

    def summary(self) -> Row:
        counts, tiles = self.meta.get("counts", {}), self.meta.get("tiles_in_view")
        stretches: Dict[Tuple[str, str], List[Optional[float]]] = collections.defaultdict(list)
        for each in self.stretches:
            stretches[each["kind"], each["reason"]].append(each["length_m"])
        found = collections.Counter((each["class"], each["severity"]) for each in self.findings)
        return {
            "survey": self.name,
            "state": self.state,
            **self.meta["names"],
            "model": self.meta["model"]["name"],
            "frames": counts.get("frames", 0),
            "dropped": counts.get("dropped", 0),
            "length_m": self.meta.get("length_m") if counts.get("video_s") else None,
            "fps": counts["video_frames"] / counts["video_s"] if counts.get("video_s") else None,
            "view_m": tiles and self.tile_m and tiles * self.tile_m,
            "scale": self.scale_origin,
            "findings": [{"class": name, "severity": severity, "count": n} for (name, severity), n in found.items()],
            "stretches": [
                {
                    "kind": kind,
                    "reason": reason,
                    "count": len(all_m),
                    "length_m": None if None in all_m else sum(filter(None, all_m)),
                }
                for (kind, reason), all_m in sorted(stretches.items())
            ],
        }


def _is_locked(folder: Path) -> bool:
    try:
        lock = schema.take_lock(folder)
    except sqlite3.Error:  # on read-only media nobody is writing
        return False
    if lock:
        lock.close()
    return lock is None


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
