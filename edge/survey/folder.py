"""This module makes a survey's folder."""

import contextlib
import itertools
import os
import sqlite3
import time
import uuid
from pathlib import Path
from typing import Any, Dict, List

from edge.survey import schema
from edge.survey.database import SurveyError, locked
from edge.survey.schema import DATABASE, LOCK
from engines.durable import new_folder, sync_folder


def is_free(folder: Path) -> bool:
    """Tells whether a new survey may be made there."""
    return not folder.exists() or (folder.is_dir() and set(os.listdir(str(folder))) <= {f".{DATABASE}", LOCK})


def create_survey(folder: Path, meta: Dict[str, Any]) -> None:
    """Makes an empty survey. It appears whole, or not at all."""
    folder = folder.absolute()
    try:
        with contextlib.ExitStack() as stack:
            building = folder if folder.exists() else stack.enter_context(new_folder(folder))
            with contextlib.closing(locked(building)):
                if (building / DATABASE).exists():
                    raise FileExistsError
                _create_database(building, meta)
    except OSError:
        if (folder / DATABASE).exists():
            raise SurveyError(f"Another process has just made the survey {folder}. Choose another --out.") from None
        raise


def _create_database(building: Path, meta: Dict[str, Any]) -> None:
    partial = building / f".{DATABASE}"
    partial.write_bytes(b"")
    with contextlib.closing(sqlite3.connect(partial.as_uri(), uri=True)) as database:
        database.execute("PRAGMA journal_mode = OFF")
        with database:
            database.execute("BEGIN")
            schema.create_file(database)
            schema.write_meta(database, {**meta, "identity": uuid.uuid4().hex[:16]})
    partial.rename(building / DATABASE)
    sync_folder(building)


def numbered_surveys(parent: Path) -> List[Path]:
    return sorted(path for path in parent.glob("[0-9]*-*") if path.name.partition("-")[0].isdecimal())


class NumberReservation:
    """Holds the next number in a folder of surveys against other processes, until `release` is called.

    The name starts with the number, because a board that boots offline does not know the date.
    """

    def __init__(self, parent: Path) -> None:
        made = list(itertools.takewhile(lambda each: not each.exists(), [parent, *parent.absolute().parents]))
        parent.mkdir(parents=True, exist_ok=True)
        for each in made:
            sync_folder(each.absolute().parent)
        for number in itertools.count(_highest_number(parent) + 1):
            self._marker = parent / f".{number:04d}.reserved"
            with contextlib.suppress(FileExistsError):
                self._marker.touch(exist_ok=False)
                if not any(parent.glob(f"{number:04d}-*")):  # its holder may have made the survey meanwhile
                    break
                self.release()
        self.folder = parent / f"{number:04d}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"

    def release(self) -> None:
        with contextlib.suppress(OSError):
            self._marker.unlink()
            sync_folder(self._marker.parent)


def _highest_number(parent: Path) -> int:
    return max((int(path.name.partition("-")[0]) for path in numbered_surveys(parent)), default=0)
