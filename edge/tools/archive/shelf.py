"""The shelf is the folder of an archive's surveys. A survey appears there only when it is finished."""

import itertools
import logging
import os
import re
import shutil
import sqlite3
from pathlib import Path, PurePosixPath
from typing import Dict, Iterator, List, Optional, Sequence, Set, Tuple

from edge.core.text import storable
from edge.survey.carry import carry_reviews, has_reviews
from edge.survey.database import SurveyError, take_lock
from edge.survey.schema import DATABASE
from edge.survey.stamp import Stamp, read_stamp, write_stamp
from edge.tools.archive.recordings import Recording
from engines.durable import sync_folder
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)

EARLIER, _WORKING, _LEAVING = ".earlier", ".working", ".leaving"
_LONGEST_NAME = 200  # bytes
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"\\|?*]|^\.')


class Shelf:
    """One process at a time holds the shelf. Close it after use."""

    def __init__(self, folder: Path) -> None:
        if (folder / DATABASE).exists():
            raise RailedgeError(f"{folder} is a survey itself. Give --out a folder for all the surveys.")
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = self._take_lock()
        for leaving in list((folder / _LEAVING).glob("*")):  # a run has stopped in the middle of `put`
            self._put_back(leaving)
        shutil.rmtree(str(folder / _WORKING), ignore_errors=True)
        self.scratch = folder / _WORKING / os.urandom(4).hex()
        self.scratch.mkdir(parents=True)

    def _take_lock(self) -> sqlite3.Connection:
        try:
            lock = take_lock(self.folder)
        except sqlite3.Error as error:
            raise RailedgeError(f"Cannot write in {self.folder} ({brief(error)}). Check its permissions.") from error
        if lock is None:
            raise RailedgeError(f"Another edge-archive is writing in {self.folder}. Wait for it.")
        return lock

    def places(self, recordings: Sequence[Recording]) -> Iterator[Tuple[Path, Optional[Stamp]]]:
        """Yields the folder of each recording's survey, with the stamp of the survey that is there."""
        names = sorted(os.listdir(str(self.folder)))
        stamps = {name: stamp for name, stamp in ((each, read_stamp(self.folder / each)) for each in names) if stamp}
        by_path = {stamp.path: name for name, stamp in stamps.items()}
        moved: Dict[str, List[str]] = {}  # a recording that has moved keeps its survey
        for name in (name for name, stamp in stamps.items() if not os.path.lexists(stamp.path)):
            moved.setdefault(stamps[name].content, []).append(name)
        taken = {name.casefold() for name in names}
        for recording in recordings:
            alike = moved.get(recording.content, [])
            alike.sort(key={each: stamps[each].name == recording.name for each in alike}.__getitem__)
            name = by_path.get(str(recording.path)) or (alike.pop() if alike else _new_name(recording, taken))
            stamp = stamps.get(name)
            if stamp and stamp.path != str(recording.path):
                write_stamp(self.folder / name, stamp._replace(path=str(recording.path), name=recording.name))
            yield self.folder / name, stamp

    def put(self, made: Path, place: Path, stamp: Stamp) -> int:
        """Moves a new survey to its place. Returns how many reviews it has taken over from the one that was there."""
        write_stamp(made, stamp)
        leaving, carried = self.folder / _LEAVING / place.name, 0
        if place.exists():  # once it has moved, no reviewer can add to it
            leaving.parent.mkdir(exist_ok=True)
            place.rename(leaving)
        try:
            old, is_kept = read_stamp(leaving), True
            try:
                if leaving.exists() and has_reviews(leaving):
                    carried, left = carry_reviews(leaving, made)
                    if left:
                        log.warning("%s: %d reviews fit no picture now, and stay in %s.", stamp.name, left, EARLIER)
                else:  # it may be the only record of other files, or of what can no longer be read
                    is_kept = not old or (old.content, old.errors) != (stamp.content, stamp.errors)
            except SurveyError as error:
                if (leaving / DATABASE).exists():
                    raise RailedgeError(f"its reviews cannot be taken over, so its survey stays. {error}") from error
            made.rename(place)
            sync_folder(self.folder)
            if old and old.content != stamp.content:
                log.warning("%s has changed. The survey of what it was is kept in %s.", stamp.name, EARLIER)
            if not is_kept:
                leaving.rename(made)
                shutil.rmtree(str(made), ignore_errors=True)
        finally:
            self._put_back(leaving)
        return carried

    def _put_back(self, leaving: Path) -> None:
        """Returns a survey to its place, or keeps it among the earlier ones if a new one has come there."""
        place = self.folder / leaving.name
        if leaving.exists() and place.exists():
            (self.folder / EARLIER).mkdir(exist_ok=True)
            numbered = (self.folder / EARLIER / f"{leaving.name}-{number}" for number in itertools.count(1))
            leaving.rename(next(each for each in numbered if not each.exists()))
        elif leaving.exists():
            leaving.rename(place)

    def close(self) -> None:
        shutil.rmtree(str(self.folder / _WORKING), ignore_errors=True)
        if (self.folder / _LEAVING).is_dir() and not os.listdir(str(self.folder / _LEAVING)):
            (self.folder / _LEAVING).rmdir()
        self._lock.close()


def _new_name(recording: Recording, taken: Set[str]) -> str:
    """`march/up/flight.mp4` becomes `march-up-flight`. Some disks take no heed of case."""
    path = PurePosixPath(storable(recording.name))
    whole = "-".join((path.with_suffix("") if recording.is_video else path).parts)
    plain = _NOT_IN_A_NAME.sub("_", whole.encode()[-_LONGEST_NAME:].decode("utf-8", "ignore")) or "survey"
    names = itertools.chain([plain], (f"{plain}-{number}" for number in itertools.count(2)))
    name = next(each for each in names if each.casefold() not in taken)
    taken.add(name.casefold())
    return name
