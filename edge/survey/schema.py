"""This module defines the tables of survey.db, and marks as their rows. It keeps to what the Nano's SQLite 3.22 has."""

import json
import sqlite3
from typing import Any, Dict, List

from edge.survey.fastenings import CountedFastening
from edge.survey.mark import Extent, FramePosition, Mark

FORMAT = 3
DATABASE, PICTURES, LOCK = "survey.db", "pictures", ".lock"
APPLICATION_ID = 0x52454447  # REDG
COVERAGE = "coverage"  # stands in `changes` for the survey's coverage as a whole
SIGHTINGS = ("first", "last", "best")
_SIZES = ("length_mm", "width_mm", "offset_mm")
_PLAIN_FIELDS = ("kind", "label", "reason", "task", "rail", "confidence", "frames", *_SIZES)
MARK_COLUMNS = [
    *(*_PLAIN_FIELDS, "leg", "start", "finish", "outline"),
    *(f"{sighting}_{field}" for sighting in SIGHTINGS for field in FramePosition._fields),
]
TABLES = {
    "sources": "id INTEGER PRIMARY KEY, stream TEXT NOT NULL, path TEXT NOT NULL, bytes INTEGER, fingerprint TEXT, "
    "rail_names TEXT, UNIQUE (stream, path)",
    "marks": f"id INTEGER NOT NULL, {', '.join(MARK_COLUMNS)}, picture TEXT, merged_into INTEGER, "
    "PRIMARY KEY (kind, id)",
    "legs": "leg INTEGER PRIMARY KEY, rail_names TEXT NOT NULL",
    "trail": f"{', '.join(FramePosition._fields)}, PRIMARY KEY (source, frame)",
    "fastenings": ", ".join(CountedFastening._fields),
    "meta": "key TEXT PRIMARY KEY, value TEXT NOT NULL",
    "reviews": "number INTEGER PRIMARY KEY, kind, id, verdict, class TEXT, note TEXT, utc REAL, undone DEFAULT 0",
    # `changes` numbers each mark's latest change, and `deliveries` tells how far each broker has got.
    "changes": "number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, id INTEGER, UNIQUE (kind, id)",
    "deliveries": "broker TEXT PRIMARY KEY, number INTEGER, stretches TEXT",
}
_INDEXES = (
    "marks_along ON marks (leg, kind, label, reason, rail, finish)",
    "marks_by_frame ON marks (first_source, kind, last_frame) WHERE leg IS NULL",
    "reviews_by_mark ON reviews (kind, id)",
)


def create_tables(database: sqlite3.Connection, schema_name: str) -> None:
    """`schema_name` is `main` for the file, or `temp` for tables that last only as long as the connection."""
    for name, columns in TABLES.items():
        database.execute(f"CREATE TABLE {schema_name}.{name} ({columns})")
    for index in _INDEXES:
        database.execute(f"CREATE INDEX {schema_name}.{index}")


def create_file(database: sqlite3.Connection) -> None:
    create_tables(database, "main")
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT}")


def note_change(database: sqlite3.Connection, kind: str, number: int = 0) -> None:
    database.execute("INSERT OR REPLACE INTO changes (kind, id) VALUES (?, ?)", [kind, number])


def heat_map_of(picture: str) -> str:
    return picture.replace(".jpg", "-heat.jpg")


def read_meta(database: sqlite3.Connection) -> Dict[str, Any]:
    return {key: json.loads(value) for key, value in database.execute("SELECT key, value FROM meta")}


def write_meta(database: sqlite3.Connection, meta: Dict[str, Any]) -> None:
    database.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", [(k, json.dumps(v)) for k, v in meta.items()])


def mark_values(mark: Mark) -> List[Any]:
    """Returns the values of MARK_COLUMNS."""
    return [
        *(getattr(mark, field) for field in _PLAIN_FIELDS),
        *(mark.extent or (None, None, None)),
        json.dumps(mark.outline) if mark.outline else None,
        *(value for sighting in SIGHTINGS for value in getattr(mark, sighting)),
    ]


def mark_from_row(row: sqlite3.Row) -> Mark:
    """`row` has all the columns of the table `marks`, in their order."""
    first, width = 1 + MARK_COLUMNS.index("first_source"), len(FramePosition._fields)
    values = tuple(row)
    return Mark(
        extent=None if row["leg"] is None else Extent(row["leg"], row["start"], row["finish"]),
        outline=tuple((x, y) for x, y in json.loads(row["outline"] or "[]")),
        **{field: row[field] for field in _PLAIN_FIELDS},
        **{name: FramePosition(*values[first + n * width :][:width]) for n, name in enumerate(SIGHTINGS)},  # type: ignore[arg-type]
    )


def blanks(count: int) -> str:
    return ", ".join("?" * count)
