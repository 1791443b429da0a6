"""This module defines the frames that a source hands to the pipeline."""

import time
from typing import Callable, NamedTuple, Optional, Tuple, Union

from edge.core.fix import Fix
from engines.errors import RailedgeError, brief
from engines.picture import Picture, Rect

UNREADABLE, DAMAGED_VIDEO, CUT_SHORT = UNREAD_REASONS = ("unreadable", "damaged video", "video cut short")
EMPTY = "the file is empty. Copy it again."
MAX_PIXELS, MAX_BYTES = 120_000_000, 1_000_000_000
TOO_LARGE = f"it is past the limit of {MAX_PIXELS // 10**6} megapixels or {MAX_BYTES // 10**9} GB. Split it."


def cannot_read(error: OSError) -> str:
    return f"cannot read it ({brief(error)}). Check the path and its permissions."


class UnreadableError(RailedgeError):
    """One input cannot be read. The text leaves out its name, which the caller has."""


class PhotoTags(NamedTuple):
    """These tags hold the position and time that a photo states."""

    fix: Optional[Fix] = None
    utc: Optional[float] = None
    clock: Optional[float] = None  # the camera's own, in a zone that it does not name


class Frame(NamedTuple):
    """A frame is one picture from a source, or the note that some input was not seen. Nobody may change its pixels."""

    source: str
    number: int
    picture: Optional[Picture]  # None for input that was not seen
    captured: float  # time.perf_counter() when a camera delivered it, or when reading it began
    decode_s: float = 0.0
    time_s: Optional[float] = None  # since the start of its video or camera; None for a photo
    dropped: int = 0  # frames just before this one that were never judged
    reason: str = ""  # for input that was not seen, or not seen whole: the kind of fault...
    error: Optional[str] = None  # ...and its cause and remedy
    tags: Optional[PhotoTags] = None
    regions: Tuple[Rect, ...] = ()  # to judge in this photo alone
    is_overtaken: bool = False  # a camera's next frame has come already, and follows at once
    is_spare: bool = False  # it is overtaken, and is to be dropped rather than delay the newest

    @property
    def name(self) -> str:
        """Gives the source and the frame's number, in words for a message."""
        return self.source if self.time_s is None else f"{self.source}, frame {self.number}"

    @classmethod
    def unseen(
        cls, source: str, error: str, reason: str = UNREADABLE, number: int = 0, time_s: Optional[float] = None
    ) -> "Frame":
        return cls(source, number, None, time.perf_counter(), time_s=time_s, reason=reason, error=error)


class PhotoFile(NamedTuple):
    """Sources are read one item at a time. A photo comes undecoded, so that several can be decoded side by side."""

    read: Callable[[], Frame]
    size: int  # in bytes


Item = Union[Frame, PhotoFile]
