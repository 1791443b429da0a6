"""survey.db: its tables, and marks as rows. It keeps to what SQLite 3.22, the Nano's, has."""

import json
import os
import sqlite3
import uuid
from pathlib import Path
from typing import Any, Dict, List, Optional

from edge.survey.mark import Mark, Place
from engines.errors import RailedgeError, brief

FORMAT = 2
DATABASE, PICTURES, LOCK = "survey.db", "pictures", ".lock"
_APPLICATION_ID = 0x52454447  # REDG
PLACES = ("first", "last", "best")
MARK_COLUMNS = [
    *("kind", "what", "rail", "leg", "start", "finish", "confidence", "frames"),
    *(f"{place}_{field}" for place in PLACES for field in Place._fields),
]
TABLES = f"""
PRAGMA application_id = {_APPLICATION_ID};
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE sources (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, bytes INTEGER);
CREATE TABLE marks (
    id INTEGER NOT NULL, {", ".join(MARK_COLUMNS)}, picture TEXT, merged_into INTEGER, PRIMARY KEY (kind, id)
);
CREATE INDEX marks_along ON marks (leg, kind, what, rail, finish);
CREATE TABLE legs (leg INTEGER PRIMARY KEY, rail_names TEXT NOT NULL);
CREATE TABLE trail ({", ".join(Place._fields)}, PRIMARY KEY (source, frame));
"""
# Format 2 added these. `changes` numbers each mark's latest change, and `deliveries` tells how far a broker has got.
_ADDED_TABLES = (
    "reviews (number INTEGER PRIMARY KEY, kind, id, verdict, class TEXT, note TEXT, utc REAL, undone DEFAULT 0)",
    "changes (number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, id INTEGER, UNIQUE (kind, id))",
    "deliveries (broker TEXT PRIMARY KEY, number INTEGER)",
)


class SurveyError(RailedgeError):
    pass


def connect(folder: Path) -> sqlite3.Connection:
    if not (folder / DATABASE).is_file():
        cause = f"it holds no {DATABASE}" if folder.exists() else "it does not exist"
        raise SurveyError(f"{folder} is not a survey: {cause}. Give the folder that edge-infer --out wrote.")
    try:
        database = sqlite3.connect(
            (folder / DATABASE).absolute().as_uri(), timeout=30, uri=True, check_same_thread=False
        )
        application, version = (
            database.execute(f"PRAGMA {n}").fetchone()[0] for n in ("application_id", "user_version")
        )
    except sqlite3.Error as error:
        raise SurveyError(f"Cannot open the survey {folder} ({brief(error)}). Copy the whole folder again.") from error
    if application != _APPLICATION_ID:
        raise SurveyError(f"{folder / DATABASE} is damaged, or not railedge's. Copy the whole folder again.")
    if version > FORMAT:
        raise SurveyError(f"The survey {folder} has format {version}; this version reads {FORMAT}. Upgrade railedge.")
    database.row_factory = sqlite3.Row
    if version < FORMAT:  # reading changes no file
        database.execute("PRAGMA temp_store = MEMORY")
        for table in _ADDED_TABLES:
            database.execute(f"CREATE TEMP TABLE {table}")
    return database


def upgrade(database: sqlite3.Connection) -> None:
    """Before writing. It also makes each commit outlast a power cut."""
    database.execute("PRAGMA synchronous = EXTRA")
    for table in _ADDED_TABLES:
        database.execute(f"DROP TABLE IF EXISTS temp.{table.split()[0]}")
    with database:
        database.execute("BEGIN IMMEDIATE")
        if database.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
            for table in _ADDED_TABLES:
                database.execute(f"CREATE TABLE {table}")
            database.execute("INSERT INTO changes (kind, id) SELECT kind, id FROM marks")
            write_meta(database, {"identity": identity(read_meta(database))})
            database.execute(f"PRAGMA user_version = {FORMAT}")
        database.execute("CREATE INDEX IF NOT EXISTS reviews_by_mark ON reviews (kind, id)")


def identity(meta: Dict[str, Any]) -> str:
    """It stays with a survey when that is moved or renamed."""
    return meta.get("identity") or uuid.uuid5(uuid.NAMESPACE_OID, repr([meta["created"], meta["inputs"]])).hex[:16]


def note_change(database: sqlite3.Connection, kind: str, number: int) -> None:
    database.execute("INSERT OR REPLACE INTO changes (kind, id) VALUES (?, ?)", [kind, number])


def heat_map_of(picture: str) -> str:
    return picture.replace(".jpg", "-heat.jpg")


def take_lock(folder: Path) -> Optional[sqlite3.Connection]:
    """Held until it is closed or the process dies. None if another process has it."""
    lock = sqlite3.connect((folder / LOCK).absolute().as_uri(), timeout=0.3, uri=True, isolation_level=None)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        if "locked" in str(error):
            return None
        raise
    return lock


def read_meta(database: sqlite3.Connection) -> Dict[str, Any]:
    return {key: json.loads(value) for key, value in database.execute("SELECT key, value FROM meta")}


def write_meta(database: sqlite3.Connection, meta: Dict[str, Any]) -> None:
    database.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", [(k, json.dumps(v)) for k, v in meta.items()])


def storable(text: str) -> str:
    """A name from the system, as proper text even if the locale could not decode it."""
    return text.encode("utf-8", "surrogateescape" if os.name == "posix" else "replace").decode(
        "utf-8", "backslashreplace"
    )


def mark_values(mark: Mark) -> List[Any]:
    return [*mark[:6], mark.confidence, mark.frames, *mark.first, *mark.last, *mark.best]


def mark_from_row(row: sqlite3.Row) -> Mark:
    first, last, best = (Place(*(row[f"{place}_{field}"] for field in Place._fields)) for place in PLACES)
    stretch = (row[name] for name in MARK_COLUMNS[:6])
    return Mark(*stretch, first=first, last=last, best=best, confidence=row["confidence"], frames=row["frames"])  # type: ignore[misc]
