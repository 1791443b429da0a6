"""This module stores a survey's pictures. When the disk fills, they give way to the findings."""

import contextlib
import logging
import os
import re
import shutil
from pathlib import Path
from typing import Callable, Optional, Tuple, Union

import simplejpeg

from edge.core.encode import jpeg, preview
from edge.survey.mark import FINDING, MISSED, UNCERTAIN, Mark
from edge.survey.schema import PICTURES, heat_map_of
from edge.survey.strip_file import StripWriter
from edge.survey.whole_frame import Cutout, frame_jpeg, shrunk_frame, whole_frame_of, with_place
from engines.durable import replacing, sync_folder
from engines.errors import EngineError, brief
from engines.picture import Picture

log = logging.getLogger(__name__)

MAX_UNCERTAIN_PICTURES = 200
WARNING_BYTES, RESERVE_BYTES, LAST_BYTES = 1_000_000_000, 100_000_000, 2_000_000
_BLOCK = 4096
LONGEST_SIDE, _QUALITY, _HEAT_QUALITY = 1920, 90, 70
_NAME = re.compile(rf"{PICTURES}/[a-z]+-[0-9]+(-heat|-frame)?\.jpg")
HeatMapper = Callable[[Mark, Picture], Optional[Picture]]


def is_stored(survey: Path, name: str) -> bool:
    """Tells whether `name` is one of the survey's own pictures. A foreign survey must not bring in other files."""
    path = os.path.join(str(survey), name)
    is_linked = os.path.islink(path) or os.path.islink(os.path.dirname(path))
    return bool(_NAME.fullmatch(name)) and os.path.isfile(path) and not is_linked


def stored_preview(path: Path, longest: int, quality: int) -> Optional[bytes]:
    """Returns a small JPEG of a stored picture, or None if that is gone or damaged."""
    try:
        content = path.read_bytes()
        if path.name.endswith(heat_map_of(".jpg")):  # it is small and light already
            return content if content.endswith(b"\xff\xd9") else None
        height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
        grey, scale = colours == "Gray", min(1.0, longest / max(height, width))
        least = {"min_height": max(1, int(height * scale)), "min_width": max(1, int(width * scale))}
        pixels = simplejpeg.decode_jpeg(content, "GRAY" if grey else "BGR", **least)
    except (OSError, ValueError):
        return None
    return preview(Picture(pixels[:, :, 0] if grey else pixels), longest, quality)


def _picture_to_keep(mark: Mark, picture: Union[Picture, Cutout]) -> Picture:
    """A photo with no finding is labelled as a whole, and a tile of it may show only ballast."""
    if not isinstance(picture, Cutout):
        return picture
    is_photo = mark.first.time_s is None
    return shrunk_frame(picture.frame) if is_photo and mark.kind != FINDING else picture.cut()


class PictureFolder:
    """Saves the pictures of a survey's marks. One thread at a time may use it."""

    def __init__(self, survey: Path, heat_map: Optional[HeatMapper] = None) -> None:
        self._survey, self._folder, self._heat_map = survey, survey / PICTURES, heat_map
        self._warned = self._stopped = self._unsynced = False
        self._encoded: Tuple[Optional[Picture], bytes] = (None, b"")  # one frame often shows several findings
        self.strip = StripWriter(survey)

    def free(self) -> int:
        return shutil.disk_usage(str(self._survey)).free

    def make_room(self) -> None:
        """Call it before each commit. If something else has filled the disk, the least needed pictures are deleted."""
        free = self.free()
        if free < WARNING_BYTES and not self._warned:
            self._warned = True
            limits = free // 10**6, RESERVE_BYTES // 10**6
            log.warning("Only %d MB is free. Below %d MB, findings are saved without pictures.", *limits)
        if free >= LAST_BYTES:
            return
        self.strip.delete()
        for pattern in ("sample-*", "*-heat.jpg", "*-frame.jpg", "uncertain-*", "finding-*"):
            if self.free() >= LAST_BYTES:
                return
            for path in sorted(self._folder.glob(pattern), reverse=True):
                before, size = self.free(), path.stat().st_size
                path.unlink()
                log.warning("The disk is full. Deleted %s to make room for findings.", path.name)
                if self.free() >= LAST_BYTES or (size > _BLOCK and self.free() <= before):  # or else it is no use
                    return

    def save(self, mark: Mark, number: int) -> Optional[str]:
        """Saves the mark's picture, and returns its name within the survey."""
        if mark.picture is None or (mark.kind == UNCERTAIN and number > MAX_UNCERTAIN_PICTURES):
            return None
        name = f"{PICTURES}/{mark.kind}-{number:05d}.jpg"
        try:
            if self.free() < RESERVE_BYTES:
                raise OSError(f"less than {RESERVE_BYTES // 10**6} MB is free")
            picture = _picture_to_keep(mark, mark.picture)
            self._write(name, picture)
        except OSError as error:
            if not self._stopped:
                log.warning("Findings are being saved without pictures: %s. Free some space.", brief(error))
            self._stopped = True
            return None
        # The finding stands without its whole frame and its heat map, so they are not synced.
        if mark.kind in (FINDING, MISSED):
            with contextlib.suppress(OSError):
                self._write_whole_frame(self._survey / whole_frame_of(name), mark.picture)
        with contextlib.suppress(OSError, ValueError, EngineError):
            heat = self._heat_map(mark, picture) if self._heat_map and mark.kind == FINDING else None
            if heat:
                (self._survey / heat_map_of(name)).write_bytes(jpeg(heat, LONGEST_SIDE, _HEAT_QUALITY))
        return name

    def _write_whole_frame(self, path: Path, picture: Union[Picture, Cutout]) -> None:
        if path.exists():  # it is that of an earlier picture
            path.unlink()
        if isinstance(picture, Cutout) and picture.patch.box != picture.frame.whole:
            if self._encoded[0] is not picture.frame:
                self._encoded = picture.frame, frame_jpeg(picture.frame)
            path.write_bytes(with_place(self._encoded[1], picture))

    def _write(self, name: str, picture: Picture) -> None:
        if not self._folder.is_dir():
            self._folder.mkdir()
            sync_folder(self._survey)
        with replacing(self._survey / name, ".partial") as file:
            file.write(jpeg(picture, LONGEST_SIDE, _QUALITY))
        self._unsynced = True

    def sync(self) -> None:
        if self._unsynced:
            sync_folder(self._folder)
            self._unsynced = False
