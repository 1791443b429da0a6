"""This module finds the recordings under a folder: each video with its chapters, and each folder of photos."""

import contextlib
import functools
import itertools
import os
from pathlib import Path
from typing import Iterator, List, NamedTuple, Sequence, Tuple

from edge.input.files import is_video, walk
from edge.input.video.chapters import is_next_part
from edge.survey.schema import DATABASE
from edge.survey.sources import size_of, source_fingerprint
from edge.tools.archive.recipe import checksum
from engines.errors import RailedgeError, brief


class Recording(NamedTuple):
    """A recording is what one survey is made from."""

    path: Path  # of its first video, or of its photos' folder
    name: str  # the same, within the archive
    files: Tuple[str, ...]
    is_video: bool
    size: int  # in bytes
    content: str  # a checksum of the files, and of the subtitles that place them
    written: float

    @property
    def folder(self) -> Path:
        return self.path.parent if self.is_video else self.path


def find_recordings(archive: Path, surveys: Path) -> Tuple[List[Recording], List[str]]:
    """Returns the recordings, and an error for each folder that cannot be listed. Surveys' pictures are left out."""
    if not archive.is_dir():
        cause = "is not a folder" if archive.exists() else "does not exist"
        raise RailedgeError(f"{archive} {cause}. Give the folder that holds the recordings.")

    @functools.lru_cache(maxsize=None)
    def is_in_a_survey(folder: Path) -> bool:
        return folder != archive and (os.path.isfile(str(folder / DATABASE)) or is_in_a_survey(folder.parent))

    left_out = {(surveys.stat().st_dev, surveys.stat().st_ino)} if surveys.is_dir() else set()
    found = list(walk(str(archive), left_out))
    errors = [
        f"{each.filename}: cannot list the folder ({brief(each)}). Check its permissions."
        for each in found
        if isinstance(each, OSError)
    ]
    recordings = []
    for folder, listed in itertools.groupby((each for each in found if isinstance(each, str)), os.path.dirname):
        if not is_in_a_survey(Path(folder)):
            files = list(listed)
            photos = [path for path in files if not is_video(path)]
            recordings += [_recording(archive, each, True) for each in _with_chapters(filter(is_video, files))]
            recordings += [_recording(archive, photos, False)] if photos else []
    return recordings, errors


def _with_chapters(videos: Iterator[str]) -> List[List[str]]:
    recordings: List[List[str]] = []
    for path in videos:
        if recordings and is_next_part(recordings[-1][-1], path):
            recordings[-1].append(path)
        else:
            recordings.append([path])
    return recordings


def _recording(archive: Path, files: Sequence[str], is_film: bool) -> Recording:
    path, written = Path(files[0]) if is_film else Path(files[0]).parent, 0.0
    with contextlib.suppress(OSError):  # its worker will name the cause
        written = os.path.getmtime(files[0])
    return Recording(
        path=path,
        name=path.name if path == archive else path.relative_to(archive).as_posix(),
        files=tuple(files),
        is_video=is_film,
        size=sum(size_of(each) or 0 for each in files),
        content=checksum([source_fingerprint(each) for each in files]),
        written=written,
    )
