"""A video file's frames. What the file promises but does not deliver is reported as not seen."""

import contextlib
import importlib.util
import os
from typing import Generator, Iterator

from edge.core import board
from edge.core.frame import CUT_SHORT, DAMAGED_VIDEO, UNREADABLE, Frame, UnreadableError, cannot_read
from edge.input.video.container import ends_properly, has_broken_fragment, shown_s
from edge.input.video.opencv_decoder import OpenCvDecoder
from edge.input.video.timeline import INDEXED_SUFFIXES, SOUND_OVERHANG_S, Decoder, Timeline

MAX_VIDEO_SIDE = 8192
_WHOLE_OVERHANG_S = 1.0  # of sound, in a file that is all there
_ROUNDING_FRAMES = 3.5  # some containers count the frames that a decoder holds back
_NO_VIDEO = (
    "it is damaged, or not a video that FFmpeg reads. Copy it again, or convert it. "
    "If the camera lost power, let the camera repair it."
)


def video_frames(path: str, grey: bool = False, keep_colour: bool = False) -> Generator[Frame, None, None]:
    """With `grey`, colour may be left out, unless `keep_colour` is set too."""
    try:
        open(path, "rb").close()  # a decoder would not say why it cannot
        decoder = _open(path, grey, keep_colour)
    except (OSError, UnreadableError) as error:
        yield Frame.unseen(path, cannot_read(error) if isinstance(error, OSError) else _NO_VIDEO)
        return
    with contextlib.closing(decoder):
        yield from _frames(path, decoder)


def _open(path: str, grey: bool, keep_colour: bool) -> Decoder:
    if board.is_jetson():
        from edge.input.video.gstreamer_decoder import open_hardware_decoder

        hardware = open_hardware_decoder(path)
        if hardware:
            return hardware
    if not importlib.util.find_spec("av"):
        return OpenCvDecoder(path)
    from edge.input.video.pyav_decoder import PyAvDecoder

    return PyAvDecoder(path, grey, keep_colour)


def _frames(path: str, decoder: Decoder) -> Iterator[Frame]:
    timeline = Timeline(path, decoder.period_s)
    last = None  # each frame waits for the next: the last before any damage may be half painted in
    try:
        _check_side(decoder.longest_side)
        for frame in timeline.all_frames(decoder.decoded()):
            _check_side(max(frame.picture.size) if frame.picture else 0)  # a stream may change its size
            if last:
                yield last._replace(reason=DAMAGED_VIDEO) if frame.error else last
            last = frame
    except UnreadableError as error:
        yield from [last] if last else []
        yield Frame.unseen(path, str(error), UNREADABLE, last.number + 1 if last else 0, last and timeline.end_s)
        return
    if last is None:
        yield Frame.unseen(path, _NO_VIDEO)
    elif decoder.has_broken_off or _is_cut_short(path, timeline, decoder):
        yield last._replace(reason=CUT_SHORT, error=None)
        yield timeline.cut_short()
    else:
        yield last


def _check_side(pixels: int) -> None:
    if pixels > MAX_VIDEO_SIDE:
        raise UnreadableError(f"its frames are past the limit of {MAX_VIDEO_SIDE} pixels a side. Scale it down.")


def _is_cut_short(path: str, timeline: Timeline, decoder: Decoder) -> bool:
    promised = decoder.promised_frames()
    stated_s, is_short = promised * timeline.period_s, timeline.number < promised
    if os.path.splitext(path)[1].lower() in INDEXED_SUFFIXES:
        if has_broken_fragment(path):
            return True
        shown = shown_s(path) or stated_s
        is_trimmed = shown < stated_s - timeline.period_s  # its ends then lie between frames
        return is_short and min(shown, stated_s) - timeline.end_s > (3 if is_trimmed else 0.5) * timeline.period_s
    is_whole = ends_properly(path)
    allowed_s = _WHOLE_OVERHANG_S if is_whole else SOUND_OVERHANG_S
    if decoder.is_length_its_own and timeline.is_steady:
        allowed_s = min(allowed_s, _ROUNDING_FRAMES * timeline.period_s)
    return is_whole is False or (is_short and stated_s - timeline.end_s > allowed_s)
