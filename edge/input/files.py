"""Finds photos and videos in folders of any depth and size, and reads their frames."""

import functools
import os
import re
import stat
from typing import Callable, Iterable, Iterator, List, Optional, Set, Tuple, Union

from edge.core.frame import EMPTY, Frame, Item, PhotoFile, cannot_read
from edge.input.photo.reader import photo_frame
from edge.input.video.reader import video_frames
from engines.errors import brief

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm"}
VIDEO_SUFFIXES = {
    *(".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".wmv", ".flv", ".3gp", ".mxf", ".asf", ".ogv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".mjpg", ".mjpeg", ".h264", ".h265", ".hevc"),
    *(".264", ".265", ".vob", ".dav", ".y4m"),
}
# Pictures that cannot be decoded. They are reported, unless the camera saved a readable twin.
UNSUPPORTED_SUFFIXES = {".heic", ".heif", ".avif", ".gif", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf"}
_SYSTEM_FOLDERS = {"__MACOSX", "System Volume Information", "$RECYCLE.BIN", "lost+found", "@eaDir", "THMBNL"}
_DIGITS = re.compile(r"([0-9]+)")


def suffix(path: str) -> str:
    _, dot, ending = path.rpartition(".")
    return dot + ending.lower() if dot and os.sep not in ending else ""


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
    folders, files, unsupported = [], [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_hidden(entry.name):
                continue
            kind = suffix(entry.name)
            if entry.is_dir():
                folders.append(entry.name)
            elif kind in PHOTO_SUFFIXES or kind in VIDEO_SUFFIXES:
                files.append(entry.name)
            elif kind in UNSUPPORTED_SUFFIXES:
                unsupported.append(entry.name)
    if unsupported:
        twins = {os.path.splitext(name)[0] for name in files if suffix(name) in PHOTO_SUFFIXES}
        files += [name for name in unsupported if os.path.splitext(name)[0] not in twins]
    return sorted(sorted(folders), key=natural_order), sorted(sorted(files), key=natural_order)


def file_items(
    paths: Iterable[str], grey: bool, skip: Optional[Callable[[str], bool]] = None, keep_colour: bool = False
) -> Iterator[Item]:
    def items(path: str) -> Iterable[Item]:
        return () if skip and skip(path) else _one_file(path, grey, keep_colour)

    for path in paths:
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
    elif suffix(path) in VIDEO_SUFFIXES:
        yield from video_frames(path, grey, keep_colour)
    else:
        yield PhotoFile(functools.partial(photo_frame, path, grey and not keep_colour), status.st_size)
