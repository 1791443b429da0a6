"""This module brings surveys of formats 1 and 2 to the present format."""

import sqlite3
import uuid
from typing import Any, Dict, List

from edge.core.main_stream import MAIN_STREAM
from edge.survey import schema
from edge.survey.mark import FINDING, GAP, MAIN_TASK, SAMPLE, UNCERTAIN

# The order of the fields in the lists that these formats stored.
_POSITION = ("source", "frame", "time_s", "utc", "latitude", "longitude", "quality", "chainage")
_READING = ("leg", "position", "moved", "gap", "speed", "measured_s")
_COUNTS = ("frames", "dropped", "video_frames", "video_s")
_STATE = ("path", "position", "reading", "trip", "rails", "counts", "video_start")
_RAILS = ("seen", "expected", "turned", "side", "tiles_long")
_TRIP = (
    *("anchor", "heading", "anchor_m", "distance_m", "farthest_m", "chainage", "leg", "tiles", "first_sign"),
    *("is_broken", "metres", "paired_tiles", "earlier_metres", "earlier_tiles", "earlier_sign"),
)
# A mark that lay on no leg had minus its source's number in that column, and frames in `start` and `finish`.
_MARK_COLUMNS = {
    **{name: name for name in ("id", "kind", "rail", "confidence", "frames", "picture", "merged_into")},
    **{name: f"CASE WHEN leg > 0 THEN {name} END" for name in ("leg", "start", "finish")},
    **{f"{each}_{field}": f"{each}_{field}" for each in schema.SIGHTINGS for field in _POSITION},
    **{f"{each}_sequence": f"{each}_frame" for each in schema.SIGHTINGS},
    "label": f"CASE WHEN kind IN ('{FINDING}', '{SAMPLE}') THEN what ELSE '' END",
    "reason": f"CASE WHEN kind IN ('{GAP}', '{UNCERTAIN}') THEN what ELSE '' END",
    "task": f"'{MAIN_TASK}'",
}
_FROM_BOTH_FORMATS = (
    f"INSERT INTO temp.marks ({', '.join(_MARK_COLUMNS)}) SELECT {', '.join(_MARK_COLUMNS.values())} FROM main.marks",
    f"INSERT INTO temp.sources SELECT id, '{MAIN_STREAM}', path, bytes, NULL, rail_names "
    "FROM main.sources LEFT JOIN main.legs ON leg = -id",
    "INSERT INTO temp.legs SELECT * FROM main.legs WHERE leg > 0",
    f"INSERT INTO temp.trail ({', '.join(_POSITION)}, sequence) SELECT *, frame FROM main.trail",
    "INSERT INTO temp.meta SELECT * FROM main.meta",
)
_FROM_FORMAT = {
    1: ("INSERT INTO temp.changes (kind, id) SELECT kind, id FROM main.marks",),
    2: (
        "INSERT INTO temp.reviews SELECT * FROM main.reviews",
        "INSERT INTO temp.changes SELECT * FROM main.changes",
        "INSERT INTO temp.deliveries (broker, number) SELECT * FROM main.deliveries",
    ),
}


def migrate_in_memory(database: sqlite3.Connection, version: int) -> None:
    """Fills temporary tables, which hide the file's own from this connection. The file is not changed."""
    schema.create_tables(database, "temp")
    for statement in (*_FROM_BOTH_FORMATS, *_FROM_FORMAT[version]):
        database.execute(statement)
    schema.write_meta(database, _named_meta(schema.read_meta(database)))
    database.execute("DELETE FROM temp.meta WHERE key IN ('resume', 'length_m')")
    schema.note_change(database, schema.COVERAGE)


def migrate_on_disk(database: sqlite3.Connection, version: int) -> None:
    """Replaces the file's tables. Call it inside a transaction, so that a power cut leaves either format whole."""
    migrate_in_memory(database, version)
    for name in schema.TABLES:
        database.execute(f"DROP TABLE IF EXISTS main.{name}")
    schema.create_file(database)
    for name in schema.TABLES:
        database.execute(f"INSERT INTO main.{name} SELECT * FROM temp.{name}")
    drop_temporary_tables(database)


def drop_temporary_tables(database: sqlite3.Connection) -> None:
    for name in schema.TABLES:
        database.execute(f"DROP TABLE IF EXISTS temp.{name}")


def _named_meta(meta: Dict[str, Any]) -> Dict[str, Any]:
    derived_identity = uuid.uuid5(uuid.NAMESPACE_OID, repr([meta["created"], meta["inputs"]])).hex[:16]
    named = {
        "identity": meta.get("identity") or derived_identity,
        "checkpoints": {MAIN_STREAM: _named_checkpoint(meta["resume"])} if meta.get("resume") else {},
    }
    if meta.get("reached"):
        named["reached"] = _named_position(meta["reached"])
        # Up to this frame only the gaps were recorded, and neither the rail that was judged nor the unplaced frames.
        named["gaps_only_until"] = _named_position((meta.get("resume") or {}).get("until") or meta["reached"])
    return named


def _named_position(values: List[Any]) -> Dict[str, Any]:
    position = dict(zip(_POSITION, values))
    return {**position, "sequence": position["frame"]}


def _named_checkpoint(resume: Dict[str, Any]) -> Dict[str, Any]:
    state = dict(zip(_STATE, resume["from"]))
    trip, rails = dict(zip(_TRIP, state.pop("trip"))), dict(zip(_RAILS, state["rails"]))
    # Each counter takes the fields that it knows.
    counters = {"positions": trip, "pictures": trip, "scale": {**trip, "tiles": trip["paired_tiles"]}}
    state.update(
        position=_named_position(state["position"]),
        reading=state["reading"] and dict(zip(_READING, state["reading"])),
        chainage={**counters, "distance_m": trip["distance_m"], "chainage": trip["chainage"]},
        rails={**rails, "seen": [dict(zip(("number", "across", "frames"), each)) for each in rails["seen"]]},
        counts=dict(zip(_COUNTS, state["counts"])),
    )
    cells = [{"rail": rail, "index": index} for rail, index in resume["cells"]]
    return {"state": state, "until": _named_position(resume["until"]), "open_cells": cells}
