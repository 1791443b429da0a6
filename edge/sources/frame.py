"""What a source hands to the pipeline."""

import time
from typing import TYPE_CHECKING, Callable, NamedTuple, Optional, Tuple, Union

from engines.errors import RailedgeError
from engines.picture import Picture, Rect

if TYPE_CHECKING:
    from edge.position.photo import PhotoTags

UNREADABLE, DAMAGED_VIDEO, CUT_SHORT = "unreadable", "damaged video", "video cut short"


class UnreadableError(RailedgeError):
    """One input cannot be read. The text leaves out its name, which the caller has."""


class Frame(NamedTuple):
    source: str
    number: int
    picture: Optional[Picture]  # None for input that was not seen
    captured: float  # time.perf_counter() when a camera delivered it, or when reading it began
    decode_s: float = 0.0
    time_s: Optional[float] = None  # since the start of its video or camera; None for a photo
    dropped: int = 0  # frames just before this one that were never judged
    reason: str = ""  # for input that was not seen: the kind of fault...
    error: Optional[str] = None  # ...and its cause and remedy
    tags: "Optional[PhotoTags]" = None
    regions: Tuple[Rect, ...] = ()  # to judge in this photo alone

    @classmethod
    def unseen(
        cls, source: str, error: str, reason: str = UNREADABLE, number: int = 0, time_s: Optional[float] = None
    ) -> "Frame":
        return cls(source, number, None, time.perf_counter(), time_s=time_s, reason=reason, error=error)


# Sources are read one item at a time. A photo comes as a function, so that several can be decoded side by side.
Item = Union[Frame, Callable[[], Frame]]
