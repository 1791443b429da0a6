"""This module opens and locks survey.db."""

import sqlite3
from pathlib import Path
from typing import Optional

from edge.survey import migration
from edge.survey.schema import APPLICATION_ID, DATABASE, FORMAT, LOCK
from engines.errors import RailedgeError, brief


class SurveyError(RailedgeError):
    """A survey cannot be opened, made or written."""


def connect(folder: Path, for_writing: bool = False) -> sqlite3.Connection:
    """Opens a survey in the present format. The file of an older one is changed only `for_writing`."""
    if not (folder / DATABASE).is_file():
        cause = f"it holds no {DATABASE}" if folder.exists() else "it does not exist"
        raise SurveyError(f"{folder} is not a survey: {cause}. Give the folder that edge-infer --out wrote.")
    try:
        address = (folder / DATABASE).absolute().as_uri()
        database = sqlite3.connect(address, timeout=30, uri=True, check_same_thread=False)
        application, version = database.execute("PRAGMA application_id").fetchone()[0], _version(database)
    except sqlite3.Error as error:
        raise SurveyError(f"Cannot open the survey {folder} ({brief(error)}). Copy the whole folder again.") from error
    if application != APPLICATION_ID or version < 1:
        raise SurveyError(f"{folder / DATABASE} is damaged, or not railedge's. Copy the whole folder again.")
    if version > FORMAT:
        raise SurveyError(f"The survey {folder} has format {version}; this version reads {FORMAT}. Upgrade railedge.")
    database.row_factory = sqlite3.Row
    database.execute("PRAGMA temp_store = MEMORY")
    if for_writing:
        prepare_for_writing(database)
    elif version < FORMAT:
        with database:
            database.execute("BEGIN")
            version = _version(database)  # another process may just have upgraded it
            if version < FORMAT:
                migration.migrate_in_memory(database, version)
    return database


def prepare_for_writing(database: sqlite3.Connection) -> None:
    """Upgrades the file to the present format, and makes each commit outlast a power cut."""
    database.execute("PRAGMA synchronous = EXTRA")
    migration.drop_temporary_tables(database)
    if _version(database) < FORMAT:
        with database:
            database.execute("BEGIN IMMEDIATE")
            version = _version(database)
            if version < FORMAT:
                migration.migrate_on_disk(database, version)


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA main.user_version").fetchall()[0][0]


def take_lock(folder: Path) -> Optional[sqlite3.Connection]:
    """Takes the writer's lock, which holds until it is closed or the process dies. Returns None if it is taken."""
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


def locked(folder: Path) -> sqlite3.Connection:
    """Takes the writer's lock, or raises SurveyError."""
    lock = take_lock(folder)
    if lock is None:
        raise SurveyError(f"Another process is writing the survey {folder}. Wait for it, or choose another --out.")
    return lock
