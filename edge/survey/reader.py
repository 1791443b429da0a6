"""A whole survey in memory."""

import collections
import contextlib
import sqlite3
from pathlib import Path
from typing import Dict, List, Optional, Tuple

from edge.survey import schema
from edge.survey.mark import ALL_RAILS, FINDING, GAP, UNCERTAIN, Mark, Place
from edge.survey.reviews import REJECTED
from edge.survey.rows import Row, Rows, standing_class
from engines.errors import brief

COMPLETE, CUT_SHORT, RECORDING = "complete", "cut short", "still recording"


class Survey:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.findings: List[Row] = []
        self.items: List[Row] = []  # all that can be reviewed
        self.stretches: List[Row] = []
        self.marks: Dict[str, Mark] = {}  # by a finding's `uid` or a stretch's `id`
        try:
            with contextlib.closing(schema.connect(folder)) as database:
                database.execute("BEGIN")  # one moment's view of a survey that may be growing
                rows = Rows(database, folder)
                self.name, self.meta, self.identity = rows.name, rows.meta, rows.identity
                self.tile_m, self.scale_origin = rows.tile_m, rows.scale_origin
                self.state = COMPLETE if self.meta["complete"] else RECORDING if _is_locked(folder) else CUT_SHORT
                self.trail = [Place(*row) for row in database.execute("SELECT * FROM trail ORDER BY source, frame")]
                self._read_marks(rows)
        except (sqlite3.Error, ValueError, KeyError, TypeError) as error:
            raise schema.SurveyError(f"The survey {folder} is damaged ({brief(error)}). Copy it again.") from error
        self.standing = [finding for finding in self.findings if finding["review"] != REJECTED]

    def _read_marks(self, rows: Rows) -> None:
        marks = list(rows.marks())
        merged: Dict[Tuple[str, int], List[int]] = collections.defaultdict(list)
        for row, mark in reversed(marks):  # a row is only ever merged into an older one
            if row["merged_into"]:
                merged[mark.kind, row["merged_into"]] += [row["id"], *merged.pop((mark.kind, row["id"]), [])]
        stretches = []
        for row, mark in (pair for pair in marks if not pair[0]["merged_into"]):
            if mark.kind in (GAP, UNCERTAIN):
                stretches.append((f"{mark.kind}-{row['id']}", mark, row["picture"]))
            if mark.kind == FINDING or row["picture"]:
                self._add_item(rows, row, mark, merged.get((mark.kind, row["id"]), []))
        stretches.sort(key=lambda each: each[1].first.order)
        if self.state == CUT_SHORT:
            reached = Place(*self.meta.get("reached", (0, 0)))
            places = reached, Place(reached.source, reached.frame), reached
            stretches.append(("gap-end", Mark(GAP, "survey cut short", ALL_RAILS, -1, 0, 0, *places), None))
        self.stretches = [rows.stretch(*each) for each in stretches]
        self.marks.update((name, mark) for name, mark, _ in stretches)

    def _add_item(self, rows: Rows, row: sqlite3.Row, mark: Mark, merged_ids: List[int]) -> None:
        finding = rows.finding(row, mark, merged_ids)
        if rows.is_finding(row):
            self.findings.append(finding)
            self.marks[finding["uid"]] = mark
        key = {"kind": mark.kind, "number": row["id"], "source_number": mark.best.source, "frame": mark.best.frame}
        self.items.append({**finding, **key, "review": rows.review(row).verdict, "reason": mark.what})

    def summary(self) -> Row:
        counts, tiles = self.meta.get("counts", {}), self.meta.get("tiles_in_view")
        stretches: Dict[Tuple[str, str], List[Optional[float]]] = collections.defaultdict(list)
        for each in self.stretches:
            stretches[each["kind"], each["reason"]].append(each["length_m"])
        found = collections.Counter((standing_class(each), each["severity"]) for each in self.standing)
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
            "rejected": len(self.findings) - len(self.standing),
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
