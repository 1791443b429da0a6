"""This module defines the interface that each video decoder has."""

import abc
from typing import Iterator, NamedTuple, Optional

from engines.picture import Picture


class Decoded(NamedTuple):
    """This is one upright picture from a decoder, with what the decoder knows of damage to it and before it."""

    picture: Picture
    stamp_s: float  # since the first frame
    start: float  # time.perf_counter() when reading it began
    lost_before: int = 0  # frames that the decoder is known to have lost. Often it passes over them in silence.
    is_key_frame: bool = True  # it is not built on the frames before it
    is_damaged: bool = False  # the decoder has painted over a part of it


class Decoder(abc.ABC):
    """A decoder is an open video file. One thread reads it once and closes it. Its pictures stay valid after that."""

    longest_side: int  # in pixels
    period_s: Optional[float]  # between frames, if the file states it
    pixel_aspect = 1.0  # width by height of a pixel in the upright picture, known from the first frame on
    is_length_its_own = False  # the length that the file states is the picture's, and not the sound's
    has_broken_off = False  # decoding ended in an error

    @abc.abstractmethod
    def decoded(self) -> Iterator[Decoded]:
        """Yields the pictures in the order in which they are shown."""

    @abc.abstractmethod
    def promised_frames(self) -> int:
        """Returns the count that the file states or that its length suggests, or 0. It is asked after decoding."""

    @abc.abstractmethod
    def close(self) -> None: ...
