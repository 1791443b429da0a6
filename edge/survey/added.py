"""This module adds the marks that only a reviewer makes: a defect that the model missed, and a photo to label."""

import math
import sqlite3
from pathlib import Path
from typing import NamedTuple, Sequence, Tuple

import cv2
import numpy as np

from edge.input.photo.reader import read_photo
from edge.survey import schema
from edge.survey.mark import MISSED, Extent, FramePosition, Mark
from edge.survey.pictures import PictureFolder
from edge.survey.reviews import MarkKey, ReviewError
from edge.survey.sources import source_fingerprint
from edge.survey.strip import BREADTH_TILES
from edge.survey.strip_file import StoredChunk, chunk_frames, chunk_pixels
from edge.survey.whole_frame import Cutout, shrunk_frame
from engines.patch import Patch
from engines.picture import Picture

PHOTO = "photo"  # a kind of mark, which has its source's number
MAX_MISSED_M = 5.0
_MARGIN_TILES, _SURROUNDING_TILES = 0.1, 3.0


class StripBox(NamedTuple):
    """This is a box that a reviewer drew on one rail's strip."""

    rail: int
    extent: Extent
    across: Tuple[float, float]  # from and to, as shares of the strip's breadth
    chunks: Sequence[StoredChunk]  # those of its leg and rail
    tile_mm: float
    is_forward: bool  # the page shows its leg from left to right


def add_missed(database: sqlite3.Connection, folder: Path, box: StripBox) -> MarkKey:
    """Makes a mark of the box, with pictures from the strip. It has no class until it is reviewed."""
    _, start, end = box.extent
    if (end - start) * box.tile_mm > 1000 * MAX_MISSED_M:
        raise ReviewError(f"The box is past the limit of {MAX_MISSED_M:g} m. Mark the defect in parts.")
    middle, length = (start + end) / 2, max(1.0, end - start + 2 * _MARGIN_TILES)
    first, last = middle - length / 2, middle + length / 2
    chunks = [chunk for chunk in box.chunks if chunk.start < last and chunk.end > first]
    frames = [frame for chunk in chunks for frame in chunk_frames(folder, chunk.id)]
    if not frames:
        raise ReviewError("The survey has no picture of the rail there. Draw the box on the rail.")
    nearest = min(frames, key=lambda frame: abs((frame.odometer or 0.0) - middle))
    left, right = (min(max((share - 0.5) * BREADTH_TILES + 0.5, 0.0), 1.0) for share in box.across)
    top, bottom = (start - first) / length, (end - first) / length
    mark = Mark(
        kind=MISSED,
        first=nearest,
        last=nearest,
        best=nearest,
        rail=box.rail,
        extent=box.extent,
        picture=_cut_from_strip(folder, box, first, last),
        outline=((left, top), (right, top), (right, bottom), (left, bottom)),
        length_mm=(end - start) * box.tile_mm,
        width_mm=(right - left) * box.tile_mm,
        offset_mm=((left + right) / 2 - 0.5) * box.tile_mm,
    )
    highest = database.execute("SELECT max(id) FROM marks WHERE kind = ?", [MISSED]).fetchone()[0]
    return _insert(database, folder, mark, 1 + (highest or 0))


def _cut_from_strip(folder: Path, box: StripBox, first: float, last: float) -> Cutout:
    """Returns that length at the breadth of a tile, as the model's own pictures have it.

    A survey keeps no frame of sound rail, so a longer piece of the strip stands in for the whole frame.
    """
    start, end = first - _SURROUNDING_TILES, last + _SURROUNDING_TILES
    near = [each for each in box.chunks if each.start < end and each.end > start]
    read = ((chunk, chunk_pixels(folder, chunk.id)) for chunk in near)
    pieces = [(chunk, pixels) for chunk, pixels in read if pixels is not None]
    breadths = [pixels.shape[1] for chunk, pixels in pieces if chunk.start < last and chunk.end > first]
    if not breadths:
        raise ReviewError("The survey's picture of the rail is damaged there. Copy the survey again.")
    side = math.ceil(breadths[0] / BREADTH_TILES)
    before, after = (
        round(side * min(max(tiles, 0.0), _SURROUNDING_TILES))
        for tiles in (first - min(each.start for each in near), max(each.end for each in near) - last)
    )
    length, beside = round(side * (last - first)), round(side * (BREADTH_TILES - 1) / 2)
    around = np.zeros((side + 2 * beside, before + length + after, 3), np.uint8)
    for chunk, pixels in pieces:
        across, along = len(around) / pixels.shape[1], side * (chunk.end - chunk.start) / len(pixels)
        to_around = np.array([[0, along, before + side * (chunk.start - first)], [-across, 0, len(around) - 1]])
        cv2.warpAffine(pixels, to_around, around.shape[1::-1], around, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
    if box.is_forward:  # either way, the rail lies as it does on the page
        return Cutout(Picture(around), Patch(before, beside + side, 0, -side, length, 0))
    return Cutout(Picture(cv2.flip(around, -1)), Patch(after + length, beside, 0, side, -length, 0))


def source_photo(database: sqlite3.Connection, source: int) -> Picture:
    """Reads a photo of which the survey kept no picture, if it is still the file that was inspected."""
    query = "SELECT path, fingerprint FROM sources JOIN trail ON source = id WHERE id = ? AND time_s IS NULL"
    row = database.execute(query, [source]).fetchone()
    if row is None or row["fingerprint"] is None or source_fingerprint(row["path"]) != row["fingerprint"]:
        raise ReviewError("This photo has been moved or changed since it was inspected. Put it back to label it.")
    return shrunk_frame(read_photo(row["path"]))


def keep_photo(database: sqlite3.Connection, folder: Path, source: int) -> None:
    """Copies such a photo into the survey, unless it is there already, so that it can be reviewed."""
    if not database.execute("SELECT 1 FROM marks WHERE kind = ? AND id = ?", [PHOTO, source]).fetchall():
        picture = source_photo(database, source)
        position = FramePosition(*database.execute("SELECT * FROM trail WHERE source = ?", [source]).fetchone())
        _insert(database, folder, photo_mark(position)._replace(picture=picture), source)


def photo_mark(position: FramePosition) -> Mark:
    return Mark(kind=PHOTO, first=position, last=position, best=position)


def _insert(database: sqlite3.Connection, folder: Path, mark: Mark, number: int) -> MarkKey:
    pictures = PictureFolder(folder)
    name = pictures.save(mark, number)
    if name is None:
        raise ReviewError("Not saved: its picture cannot be written. Check the survey's disk and its free space.")
    pictures.sync()
    columns = ["id", *schema.MARK_COLUMNS, "picture"]
    query = f"INSERT INTO marks ({', '.join(columns)}) VALUES ({schema.blanks(len(columns))})"
    database.execute(query, [number, *schema.mark_values(mark), name])
    return mark.kind, number
