"""This module reads what an MP4 or MOV file states about itself. PyAV could, but a Jetson does not have it."""

import contextlib
import itertools
import os
import struct
from typing import BinaryIO, Dict, Iterator, List, NamedTuple, Optional, Tuple

import numpy as np

_SECONDS_1904_TO_1970 = 2_082_844_800
_MOST_BOXES, _MOST_INDEX_BYTES, _MOST_SAMPLES, _LARGEST_SAMPLE = 1000, 200_000_000, 2_000_000, 1_000_000
BAD_BOX = (OSError, OverflowError, ValueError, IndexError, struct.error)


def box_header(file: BinaryIO) -> Tuple[bytes, int]:
    """Reads the kind of the next box and the length of its content. A length below 0 means that it states none."""
    size, kind = struct.unpack(">I4s", file.read(8))
    return (kind, struct.unpack(">Q", file.read(8))[0] - 16) if size == 1 else (kind, size - 8)


def _children(content: bytes) -> Iterator[Tuple[bytes, bytes]]:
    at = 0
    for _ in range(_MOST_BOXES):
        size = _number(content, at, 4)
        if size < 8 or at + size > len(content):
            return
        yield content[at + 4 : at + 8], content[at + 8 : at + size]
        at += size


def _find(content: bytes, path: bytes) -> bytes:
    """Returns the content of the first box at a path such as `mdia/mdhd`, or nothing."""
    for wanted in path.split(b"/"):
        content = next((inner for kind, inner in _children(content) if kind == wanted), b"")
    return content


def _number(content: bytes, start: int, size: int) -> int:
    return int.from_bytes(content[start : start + size], "big")


def _header_field(header: bytes, short: Tuple[int, int], long: Tuple[int, int]) -> int:
    """Reads a number whose place and size depend on whether the header is of version 1, which has long times."""
    return _number(header, *(long if header[:1] == b"\1" else short))


class Mp4Track(NamedTuple):
    """This is one track in the index of an MP4."""

    codec: str  # four letters, such as avc1, tx3g or gpmd
    handler: str  # vide, soun, meta, text and so on
    name: str
    box: bytes


class Mp4:
    """This is the index of a file. For one that is not an MP4 or MOV, or is damaged, it is empty."""

    def __init__(self, path: str) -> None:
        self.path, self._movie = path, b""
        with contextlib.suppress(*BAD_BOX), open(path, "rb") as file:
            for _ in range(_MOST_BOXES):
                kind, length = box_header(file)
                if kind == b"moov":
                    self._movie = file.read(length if 0 <= length < _MOST_INDEX_BYTES else _MOST_INDEX_BYTES)
                    break
                file.seek(max(length, 0), os.SEEK_CUR)
        self.tracks = [_track(content) for kind, content in _children(self._movie) if kind == b"trak"]

    @property
    def creation_time(self) -> Optional[float]:
        """Gives the header's stamp in seconds since 1970.

        It is meant to be UTC, though some cameras write local time.
        """
        seconds = _header_field(_find(self._movie, b"mvhd"), (4, 4), (4, 8))
        return float(seconds - _SECONDS_1904_TO_1970) if 0 < seconds - _SECONDS_1904_TO_1970 < 2**32 else None

    @property
    def shown_s(self) -> Optional[float]:
        """Gives the picture track's length.

        A clip that was trimmed without encoding holds more frames than it shows.
        """
        ticks = _header_field(_find(self._movie, b"mvhd"), (12, 4), (20, 4))
        for header in (_find(track.box, b"tkhd") for track in self.tracks):
            if ticks and any(header[-8:]):  # it has a width and a height
                return _header_field(header, (20, 4), (28, 8)) / ticks or None
        return None

    @property
    def video_frames(self) -> int:
        sizes = (_find(track.box, b"mdia/minf/stbl/stsz") for track in self.tracks if track.handler == "vide")
        return _number(next(sizes, b""), 8, 4)

    @property
    def has_gps_index(self) -> bool:
        """Dashcams list in this box where their positions lie between the frames."""
        return len(_find(self._movie, b"gps ")) > 8

    @property
    def maker_notes(self) -> Dict[bytes, bytes]:
        """Gives the boxes in which a camera's maker keeps its own data, by their kind."""
        return dict(_children(_find(self._movie, b"udta")))

    @property
    def tags(self) -> Dict[str, str]:
        """Gives the named tags that phones write, such as com.android.version."""
        tags = {}
        for box in (_find(self._movie, b"meta"), _find(self._movie, b"udta/meta")):
            box = box if box[4:8] == b"hdlr" else box[4:]  # only an MP4's has a version and flags
            names = [name.decode("utf-8", "replace") for _, name in _children(_find(box, b"keys")[8:])]
            for index, item in _children(_find(box, b"ilst")):
                if 0 < _number(index, 0, 4) <= len(names):
                    tags[names[_number(index, 0, 4) - 1]] = _tag_value(_find(item, b"data"))
        return tags

    def samples(self, track: Mp4Track) -> Iterator[Tuple[float, float, bytes]]:
        """Yields the start and length in seconds, and the bytes, of each sample that can be read."""
        with contextlib.suppress(*BAD_BOX), open(self.path, "rb") as file:
            ticks = _header_field(_find(track.box, b"mdia/mdhd"), (12, 4), (20, 4)) or 1
            table, start = _find(track.box, b"mdia/minf/stbl"), 0
            runs = _table(table, b"stts", 2).tolist()
            lengths = itertools.chain.from_iterable(itertools.repeat(length, count) for count, length in runs)
            budget = os.fstat(file.fileno()).st_size  # a false index must not make the file be read over and over
            for (offset, size), length in zip(itertools.islice(_extents(table), _MOST_SAMPLES), lengths):
                budget -= max(size, 1)
                if budget < 0:
                    return
                file.seek(offset)
                yield start / ticks, length / ticks, file.read(min(size, _LARGEST_SAMPLE))
                start += length


def _track(box: bytes) -> Mp4Track:
    handler, codec = _find(box, b"mdia/hdlr"), _find(box, b"mdia/minf/stbl/stsd")[12:16]
    name = "".join(letter for letter in handler[24:88].decode("ascii", "ignore") if letter.isprintable())
    return Mp4Track(codec.decode("ascii", "replace"), handler[8:12].decode("ascii", "replace"), name.strip(), box)


def _tag_value(data: bytes) -> str:
    kind, value = _number(data, 0, 4), data[8:]
    if (kind, len(value)) in ((23, 4), (24, 8)):
        return str(struct.unpack(">f" if kind == 23 else ">d", value)[0])
    return str(_number(value, 0, 8)) if kind in (21, 22, 67) else value.decode("utf-8", "replace")


def _table(sample_table: bytes, kind: bytes, columns: int, number: str = ">u4") -> np.ndarray:
    content = _find(sample_table, kind)
    return np.frombuffer(content, number, columns * _number(content, 4, 4), 8).reshape(-1, columns)


def _extents(table: bytes) -> Iterator[Tuple[int, int]]:
    """Yields each sample's offset and size. Samples lie in chunks, and runs of chunks hold equally many."""
    sizes_box = _find(table, b"stsz")
    fixed, count = _number(sizes_box, 4, 4), _number(sizes_box, 8, 4)
    sizes = itertools.repeat(fixed, count) if fixed else iter(np.frombuffer(sizes_box, ">u4", count, 12).tolist())
    chunks = _table(table, b"stco", 1) if _find(table, b"stco") else _table(table, b"co64", 1, ">u8")
    runs: List[List[int]] = _table(table, b"stsc", 3).tolist()
    per_chunk_from, per_chunk = {first: samples for first, samples, _ in runs}, 0
    for number, offset in enumerate(chunks[:, 0].tolist(), 1):
        per_chunk = per_chunk_from.get(number, per_chunk)
        for size in itertools.islice(sizes, per_chunk):
            yield offset, size
            offset += size
