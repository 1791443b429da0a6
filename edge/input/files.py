"""This module finds photos and videos in folders of any depth and size, and reads their frames."""

import functools
import logging
import os
import re
import stat
from typing import Callable, Iterable, Iterator, List, Optional, Set, Tuple, Union

from edge.core.frame import EMPTY, Frame, Item, PhotoFile, cannot_read
from edge.input import formats
from edge.input.photo.reader import photo_frame
from edge.input.video.chapters import in_recorded_order
from edge.input.video.reader import video_frames
from engines.errors import brief

log = logging.getLogger(__name__)

# A camera may save these beside a JPEG of the same picture, and the JPEG is then read in their place.
_SECOND_CHOICES = {".heic", ".heif", ".hif", ".avif", ".mpo"}
PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".insp"),
    *_SECOND_CHOICES,
}
VIDEO_SUFFIXES = {
    *(".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".wmv", ".flv", ".3gp", ".mxf", ".asf", ".ogv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".mjpg", ".mjpeg", ".h264", ".h265", ".hevc"),
    *(".264", ".265", ".vob", ".dav", ".y4m", ".insv", ".360", ".osv", ".3g2", ".m2v", ".tod"),
}
# Pictures that cannot be decoded. They are reported, unless the camera saved a readable twin.
UNSUPPORTED_SUFFIXES = {
    *(".gif", ".jxl", ".jp2", ".dng", ".gpr", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"),
    *(".braw", ".r3d"),
}
_NEVER_NAMED = {".lrv", ".lrf", ".thm", ".scr", ".txt", ".srt", ".xml", ".json", ".csv"}  # previews, and text
_SYSTEM_FOLDERS = {"__MACOSX", "System Volume Information", "$RECYCLE.BIN", "lost+found", "@eaDir", "THMBNL"}
_DIGITS = re.compile(r"([0-9]+)")


def suffix(path: str) -> str:
    _, dot, ending = path.rpartition(".")
    return dot + ending.lower() if dot and os.sep not in ending else ""


def is_video(path: str) -> bool:
    """Goes by the name's ending, or by the content if that ending is not known."""
    kind = suffix(path)
    is_photo = kind in PHOTO_SUFFIXES or kind in UNSUPPORTED_SUFFIXES
    return kind in VIDEO_SUFFIXES or (not is_photo and formats.format_at(path) == formats.VIDEO)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def natural_order(name: str) -> str:
    """Returns a sort key that puts frame2 before frame10."""
    parts = _DIGITS.split(name)
    for index in range(1, len(parts), 2):
        digits = parts[index].lstrip("0")
        parts[index] = f"{len(digits):03d}{digits}"
    return "".join(parts)


def walk(folder: str, visited: Optional[Set[Tuple[int, int]]] = None) -> Iterator[Union[str, OSError]]:
    """Yields the photos and videos below `folder` in natural order, and an error for each unreadable folder."""
    visited = set() if visited is None else visited
    try:
        status = os.stat(folder)
        if status.st_ino and (status.st_dev, status.st_ino) in visited:  # a link back to a folder already seen
            return
        visited.add((status.st_dev, status.st_ino))
        folders, files = _listing(folder)
    except OSError as error:
        yield error
        return
    prefix = os.path.join(folder, "")
    for name in files:
        yield prefix + name
    for name in folders:
        yield from walk(os.path.join(folder, name), visited)


def _listing(folder: str) -> Tuple[List[str], List[str]]:
    folders, files, others, unknown = [], [], [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_hidden(entry.name):
                continue
            kind = suffix(entry.name)
            if entry.is_dir():
                folders.append(entry.name)
            elif kind in UNSUPPORTED_SUFFIXES or kind in _SECOND_CHOICES:
                others.append(entry.name)
            elif kind in PHOTO_SUFFIXES or kind in VIDEO_SUFFIXES:
                files.append(entry.name)
            elif kind not in _NEVER_NAMED and formats.format_at(entry.path) in formats.PICTURES_AND_VIDEO:
                unknown.append(entry.name)
    if unknown:
        log.warning(
            "%s holds pictures or video under an unknown ending, which are not read: %s. Rename or convert them.",
            folder,
            ", ".join(sorted(unknown)[:5]) + (f" and {len(unknown) - 5} more" if len(unknown) > 5 else ""),
        )
    if others:
        twins = {os.path.splitext(name)[0] for name in files if suffix(name) in PHOTO_SUFFIXES}
        files += [name for name in others if os.path.splitext(name)[0] not in twins]
    return sorted(sorted(folders), key=natural_order), in_recorded_order(sorted(sorted(files), key=natural_order))


def file_items(
    paths: Iterable[str], grey: bool, skip: Optional[Callable[[str], bool]] = None, keep_colour: bool = False
) -> Iterator[Item]:
    def items(path: str) -> Iterable[Item]:
        return () if skip and skip(path) else _one_file(path, grey, keep_colour)

    for path in in_recorded_order(list(paths)):
        if not os.path.isdir(path):
            yield from items(path)
            continue
        empty = True
        for found in walk(path):
            empty = False
            if isinstance(found, OSError):
                error = f"cannot list the folder ({brief(found)}). Check its permissions."
                yield Frame.unseen(found.filename or path, error)
            else:
                yield from items(found)
        if empty:
            yield Frame.unseen(path, "the folder holds no photo or video. Check the path.")


def sampled_items(path: str, grey: bool, every: int) -> Iterator[Item]:
    """Yields a photo, or every nth undamaged frame of a video, together with each error."""
    for item in file_items([path], grey):
        if isinstance(item, PhotoFile) or item.error or not (item.reason or item.number % every):
            yield item


def _one_file(path: str, grey: bool, keep_colour: bool) -> Iterator[Item]:
    try:
        status = os.stat(path)
    except OSError as error:
        yield Frame.unseen(path, cannot_read(error))
        return
    if not stat.S_ISREG(status.st_mode):
        yield Frame.unseen(path, "it is not a regular file. For a camera or a stream, use --camera.")
    elif not status.st_size:
        yield Frame.unseen(path, EMPTY)
    elif is_video(path):
        yield from video_frames(path, grey, keep_colour)
    else:
        yield PhotoFile(functools.partial(photo_frame, path, grey and not keep_colour), status.st_size)
