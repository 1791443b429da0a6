"""This module finds the positions that come with a video: in subtitles beside it, or in a track inside it."""

import logging
import os
from typing import Iterator, List, NamedTuple, Optional

from edge.core.fix import Report
from edge.core.text import read_bytes
from edge.input import formats
from edge.input.position.gpmf import read_gpmf
from edge.input.position.subtitles import position_in, read_subtitles
from edge.input.video.mp4 import Mp4
from engines.errors import RailedgeError

log = logging.getLogger(__name__)

SIDECARS = (".SRT", ".srt", ".Srt", ".ASS", ".ass")
_MAX_SIDECAR_BYTES = 500_000_000
TEXT_TRACKS = ("tx3g", "text")
_NO_POSITIONS = ("tmcd", "fdsc", "mebx", "dbgi", "gpmd", "mett", *TEXT_TRACKS)  # time codes, focus data and the like
_MATROSKA_HEADER_BYTES = 16_000


class OwnPositions(NamedTuple):
    """These are the positions that lie in a video or beside it."""

    origin: str  # for messages, such as "its GPMF track"
    reports: List[Report]  # timed from the video's start
    utcs: List[Optional[float]]  # of each report, if the video's receiver recorded them


def own_positions(video: Mp4, quiet: bool = False) -> Optional[OwnPositions]:
    """Returns the first source that holds a fix. If there is none, it warns of each candidate, unless `quiet`."""
    warnings = []
    try:
        for found in _sources(video):
            if any(found.reports):
                return found
            warnings.append(f"{video.path} gets no position: {found.origin} holds no position.")
    except RailedgeError as error:
        warnings.append(str(error))
    for warning in filter(None, [] if quiet else [*warnings, unreadable_track(video)]):
        log.warning("%s", warning)
    return None


def _sources(video: Mp4) -> Iterator[OwnPositions]:
    stem = os.path.splitext(video.path)[0]
    # By the name in lower case, so that a card which ignores case gives each file once.
    for path in {
        (stem + ending).lower(): stem + ending for ending in SIDECARS if os.path.isfile(stem + ending)
    }.values():
        content = read_bytes(path, _MAX_SIDECAR_BYTES)
        if formats.format_of(content) == formats.UTF_16:
            raise RailedgeError(f"Cannot read positions from {path}: it is UTF-16 text. Save it as UTF-8.")
        yield OwnPositions(path, list(read_subtitles(content.decode("utf-8-sig", "replace").splitlines())), [])
    yield from tracks_inside(video)


def tracks_inside(video: Mp4) -> Iterator[OwnPositions]:
    for track in video.tracks:
        if track.codec == "gpmd":
            timed = list(read_gpmf(video.samples(track)))
            reports = [fix and fix._replace(time=time_s) for time_s, fix in timed]
            yield OwnPositions("its GPMF track", reports, [fix and fix.time for _, fix in timed])
        elif track.codec in TEXT_TRACKS:
            # A cue starts with the length of its text. Empty ones fill the pauses.
            cues = ((start_s, sample[2:].decode("utf-8", "replace")) for start_s, _, sample in video.samples(track))
            yield OwnPositions("its subtitle track", [position_in(text, at) for at, text in cues if text], [])


def unreadable_track(video: Mp4) -> Optional[str]:
    """Returns a sentence that names a track which may hold positions and cannot be read, with a way to extract it."""
    for track in video.tracks:
        if track.handler in ("meta", "camm", "data", "text", "sbtl") and track.codec not in _NO_POSITIONS:
            return _extract_it(video, f"a telemetry track ({' '.join(filter(None, [track.codec, track.name]))})")
    if video.has_gps_index or video.path.lower().endswith(".insv"):
        return _extract_it(video, "telemetry in its maker's own form")
    if video.path.lower().endswith(".mkv") and b"S_TEXT/" in _head(video.path):
        return (
            f"{video.path} has a subtitle track that cannot be read from Matroska. If it holds positions, "
            "put it beside the video: ffmpeg -i NAME.mkv -map 0:s:0 NAME.srt"
        )
    return None


def _extract_it(video: Mp4, what: str) -> str:
    return (
        f"{video.path} has {what} that railedge cannot read. If it holds positions, extract them with ExifTool "
        "and its gpx.fmt (exiftool -ee3 -p gpx.fmt VIDEO > track.gpx), and give --positions track.gpx --start-time log."
    )


def _head(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(_MATROSKA_HEADER_BYTES)
    except OSError:
        return b""
