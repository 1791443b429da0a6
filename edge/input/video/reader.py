"""This module reads a video file's frames. What the file promises but does not deliver is reported as not seen."""

import contextlib
import importlib.util
from typing import Generator, Iterator

from edge.core import board
from edge.core.frame import Frame, UnreadableError, cannot_read
from edge.input.video.anamorphic import with_square_pixels
from edge.input.video.damage import checked_frames
from edge.input.video.decoder import Decoded, Decoder
from edge.input.video.flat_profile import FlatProfile
from edge.input.video.opencv_decoder import OpenCvDecoder

MAX_VIDEO_SIDE = 8192
AS_MANY_AS_CORES = 0
_NO_VIDEO = (
    "it is damaged, or not a video that FFmpeg reads. Copy it again, or convert it. "
    "If the camera lost power, let the camera repair it."
)


def video_frames(
    path: str, grey: bool = False, keep_colour: bool = False, threads: int = AS_MANY_AS_CORES
) -> Generator[Frame, None, None]:
    """Yields at least one frame. With `grey`, colour may be left out, unless `keep_colour` is set too.

    More decoding `threads` are faster, but cost more CPU time.
    """
    try:
        open(path, "rb").close()  # a decoder would not say why it cannot
        decoder = _open(path, grey, keep_colour, threads)
    except (OSError, UnreadableError) as error:
        yield Frame.unseen(path, cannot_read(error) if isinstance(error, OSError) else _NO_VIDEO)
        return
    with contextlib.closing(decoder):
        frames = checked_frames(path, decoder, _corrected(path, decoder))
        yield next(frames, None) or Frame.unseen(path, _NO_VIDEO)
        yield from frames


def _open(path: str, grey: bool, keep_colour: bool, threads: int) -> Decoder:
    if board.is_jetson():
        from edge.input.video.gstreamer_decoder import open_hardware_decoder

        hardware = open_hardware_decoder(path)
        if hardware:
            return hardware
    if not importlib.util.find_spec("av"):
        return OpenCvDecoder(path)
    from edge.input.video.pyav_decoder import PyAvDecoder

    return PyAvDecoder(path, grey, keep_colour, threads)


def _corrected(path: str, decoder: Decoder) -> Iterator[Decoded]:
    profile = FlatProfile(path)
    _check_side(decoder.longest_side)
    for decoded in decoder.decoded():
        _check_side(max(decoded.picture.size))  # a stream may change its size
        picture = with_square_pixels(profile.corrected(decoded.picture), decoder.pixel_aspect)
        yield decoded if picture is decoded.picture else decoded._replace(picture=picture)


def _check_side(pixels: int) -> None:
    if pixels > MAX_VIDEO_SIDE:
        raise UnreadableError(f"its frames are past the limit of {MAX_VIDEO_SIDE} pixels a side. Scale it down.")
