"""A share is the part of a stream's work that one process does, when many inspections run side by side."""

from typing import TYPE_CHECKING, Callable, List, NamedTuple, Optional

if TYPE_CHECKING:
    from edge.core.frame import Frame
    from edge.core.result import Result
    from edge.core.view import View

BLOCK_FRAMES = 64  # a block's frames come to a share in any order, but all before those of the next block


class TiledFrame(NamedTuple):
    """This is a frame whose rails are found, and which is ready to be judged."""

    frame: "Frame"
    view: "View"
    seconds: float


Judging = Callable[[List[TiledFrame]], List["Result"]]


class WorkShare:
    """This share judges every frame itself, on at most `threads` threads. A subclass may leave frames to others."""

    def __init__(self, threads: Optional[int] = None) -> None:
        self.threads = threads

    def results(self, frames: List[TiledFrame], judge: Judging) -> List["Result"]:
        """Returns a result for each frame. What `judge` says of a frame depends on no other frame."""
        return judge(frames)
