"""This module splits the judging of one long video among workers, in blocks of frames.

The video's owner runs an ordinary inspection, so its survey gets every frame in order, whatever it learns on the way.
Partners follow the rails through the same video, judge the blocks that they claim first, and leave the results in a
folder that all of them see. The owner never waits: it judges whatever is not there when it arrives.
"""

import contextlib
import hashlib
import hmac
import os
import pickle
import threading
import time
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional, Sequence

from edge.core.frame import Frame
from edge.core.result import Result
from edge.core.texture import Ground
from edge.core.verdict import HEALTHY, Verdict
from edge.runtime.share import BLOCK_FRAMES, Judging, TiledFrame, WorkShare
from edge.vision.motion import ground_of

_MOST_WAITING = 16  # blocks; one of 720p video takes about 10 MB
_PATIENCE_S, _POLL_S = 15.0, 0.1  # less than the pipeline takes for a hang
_LEFT_TO_THE_OWNER = Verdict.unusable("judged elsewhere")
_SIGNATURE_BYTES = hashlib.sha256().digest_size
Block = Dict[str, Result]  # without their frames, by what was judged


class Exchange(NamedTuple):
    """An exchange is the folder in which one video's workers meet. Removing it sends the partners away."""

    folder: Path
    secret: bytes  # only what was signed with it is unpickled
    files: Sequence[str]

    def block_of(self, tiled: TiledFrame) -> str:
        """Names sort in the order of the frames."""
        return f"{self.files.index(tiled.frame.source):05d}-{tiled.frame.number // BLOCK_FRAMES:09d}"

    def claim(self, name: str) -> bool:
        try:
            (self.folder / f"{name}.claim").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def waiting(self) -> List[Path]:
        return [self.folder / name for name in os.listdir(str(self.folder)) if name.endswith(".block")]

    def put(self, name: str, block: Block) -> None:
        content, partial = pickle.dumps(block, pickle.HIGHEST_PROTOCOL), self.folder / f"{name}.partial"
        partial.write_bytes(self._signature(content) + content)
        partial.rename(partial.with_suffix(".block"))

    def get(self, name: str) -> Optional[Block]:
        """Returns None if the block has not come, and an empty one if it is damaged."""
        try:
            stored = (self.folder / f"{name}.block").read_bytes()
        except OSError:
            return None
        signature, content = stored[:_SIGNATURE_BYTES], stored[_SIGNATURE_BYTES:]
        return pickle.loads(content) if hmac.compare_digest(signature, self._signature(content)) else {}

    def _signature(self, content: bytes) -> bytes:
        return hmac.new(self.secret, content, hashlib.sha256).digest()


def _question(tiled: TiledFrame) -> str:
    """A partner's result is taken only if it found the very same rails, which another make of CPU may not."""
    frame = tiled.frame
    return repr((frame.number, frame.time_s, frame.reason, tiled.view._replace(tiler_state=None)))


def _with_frame(result: Result, frame: Frame) -> Result:
    """The ground is made from the frame's picture, by the owner and only if it is needed."""
    ground = ground_of(frame.picture, result.view) if frame.picture else Ground(None)
    return result._replace(frame=frame, texture=result.texture and result.texture._replace(ground=ground))


class OwnersShare(WorkShare):
    """This share takes the results that partners have left, and judges the other frames."""

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(threads=1)
        self._exchange, self._name = exchange, ""
        self._block: Optional[Block] = None
        self._is_own = True
        self.frames_taken = 0

    def results(self, frames: List[TiledFrame], judge: Judging) -> List[Result]:
        taken = [self._take(each) for each in frames]
        missing = [each for each, result in zip(frames, taken) if result is None]
        judged = iter(judge(missing) if missing else ())
        self.frames_taken += len(frames) - len(missing)
        return [result or next(judged) for result in taken]

    def _take(self, tiled: TiledFrame) -> Optional[Result]:
        name = self._exchange.block_of(tiled)
        if name != self._name:
            self._name, self._block, self._is_own = name, None, True
            with contextlib.suppress(OSError):  # it needs no partners
                self._is_own = self._exchange.claim(name)
                for passed in (path for path in self._exchange.waiting() if path.stem < name):
                    passed.unlink()
        if self._block is None and not self._is_own:
            self._block = self._exchange.get(name)
        result = self._block.pop(_question(tiled), None) if self._block else None
        return _with_frame(result, tiled.frame) if result else None


class PartnersShare(WorkShare):
    """This share judges the blocks that nobody has claimed. It sets `stop` once it is of no more use."""

    def __init__(self, exchange: Exchange, stop: threading.Event) -> None:
        super().__init__(threads=1)
        self._exchange, self._stop, self._name = exchange, stop, ""
        self._block: Optional[Block] = None  # None while it passes over another worker's

    def results(self, frames: List[TiledFrame], judge: Judging) -> List[Result]:
        results = []
        for tiled in frames:
            name = self._exchange.block_of(tiled)
            if name != self._name:
                self._begin(name)
            result = unjudged = Result(tiled.frame, _LEFT_TO_THE_OWNER)
            if self._block is not None:
                (result,) = judge([tiled])
                self._block[_question(tiled)] = _with_frame(result, tiled.frame._replace(picture=None))
            # Its pipeline needs the healthy ones, to carry the same frames as the owner's.
            results.append(result if result.verdict.outcome == HEALTHY else unjudged)
        if not frames:
            self._begin("")
        return results

    def _begin(self, name: str) -> None:
        finished, self._block = self._block, None
        try:
            if finished:
                self._exchange.put(self._name, finished)
            if name and self._has_room():
                self._block = {} if self._exchange.claim(name) else None
            elif name:  # the owner has died, or is far slower than we are
                self._stop.set()
        except OSError:  # the owner has finished, or the disk is full
            self._stop.set()
        self._name = name

    def _has_room(self) -> bool:
        deadline = time.monotonic() + _PATIENCE_S
        while len(self._exchange.waiting()) >= _MOST_WAITING:
            if self._stop.wait(_POLL_S) or time.monotonic() > deadline:
                return False
        return True
