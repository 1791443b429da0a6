"""A stream is one camera, or its recordings in order, with their positions."""

import contextlib
import os
import threading
from typing import TYPE_CHECKING, Any, Dict, Iterable, Iterator, List, Optional, Sequence

from edge.core.frame import Frame, Item
from edge.input.position.locator import Locator
from edge.input.position.settings import PositionSettings
from edge.runtime.settings import SourceSettings
from engines.picture import Rect

if TYPE_CHECKING:
    from edge.input.camera.live import CameraGroup
    from edge.survey.resume import Resumption

_BESIDE_THE_FRAMES = PositionSettings()


class Stream:
    """Gives the frames of one source. It may hold a live receiver open, so close it after use."""

    def __init__(
        self,
        source: SourceSettings,
        positions: PositionSettings = _BESIDE_THE_FRAMES,
        beside: "Optional[Stream]" = None,
        group: "Optional[CameraGroup]" = None,
    ) -> None:
        """It shares the log or the receiver of the stream `beside`. Several live cameras are in one `group`."""
        own = {"start_time": source.start_time, "clock_offset": source.clock_offset}
        positions = positions._replace(**{key: value for key, value in own.items() if value is not None})  # type: ignore[arg-type]
        self.name, self._source, self._positions, self._group = source.stream, source, positions, group
        self.rail, self.offset_m, self.share = source.rail, source.offset_m, source.share
        self.max_frames = source.max_frames
        self.is_live = source.camera is not None
        self.paths = None if self.is_live else source.paths
        self.rois = [Rect(*roi) for roi in source.rois]
        self.locator: Locator = Locator(positions, self.paths, beside.locator if beside else None)
        self.resumption: Optional[Resumption] = None
        self.was_limited = False  # `max_frames` left files unread

    @property
    def options(self) -> Dict[str, Any]:
        """Gives the settings that shape its results, under the names that a survey stores."""
        positions = self._positions
        return {
            "roi": self.rois,
            "positions": positions.source,
            "start_time": positions.start_time,
            "clock_offset": positions.clock_offset,
            "max_gap": positions.max_gap_s,
        }

    def resume(self, resumption: "Resumption") -> None:
        """Makes it leave out what a survey has already recorded."""
        self.resumption = resumption
        self.locator.known_starts[resumption.state.path] = resumption.state.video_start

    def items(self, stop: threading.Event, grey: bool, keep_colour: bool = False) -> Iterator[Item]:
        """Opens the source. With `grey`, colour may be left out, unless `keep_colour` is set too."""
        return self._at_most(self._from_checkpoint(self._open(stop, grey, keep_colour), stop))

    def _open(self, stop: threading.Event, grey: bool, keep_colour: bool) -> Iterator[Item]:
        if self._source.camera is not None:
            from edge.input.camera.choose import open_camera

            return open_camera(self._source.camera.choice(), stop, self._group, self._source.name).frames()
        if self._source.demo:
            from edge.input.demo import demo_frames

            return demo_frames()
        from edge.input.files import file_items

        skip = self.resumption.is_finished if self.resumption else None
        return file_items(self._source.paths, grey, skip, keep_colour)

    def _from_checkpoint(self, items: Iterable[Item], stop: threading.Event) -> Iterator[Item]:
        state = self.resumption.state if self.resumption else None
        for item in items:
            if state and isinstance(item, Frame) and state.path in (item.source, os.path.abspath(item.source)):
                if stop.is_set():
                    return
                if item.number < state.position.frame:
                    continue
                state = None
            yield item

    def _at_most(self, items: Iterable[Item]) -> Iterator[Item]:
        taken = 0
        for item in items:
            if taken == self.max_frames:
                self.was_limited = bool(self._source.paths)
                return
            taken += not (isinstance(item, Frame) and item.is_spare)  # which may be dropped
            yield item

    def close(self) -> None:
        self.locator.close()


def open_streams(
    sources: Sequence[SourceSettings], positions: PositionSettings, opened: contextlib.ExitStack
) -> List[Stream]:
    """Returns a stream for each source. They share the positions, and `opened` closes them."""
    group = None
    if len(sources) > 1 and sources[0].camera:
        from edge.input.camera.live import CameraGroup

        group = CameraGroup(len(sources))
    streams: List[Stream] = []
    for source in sources:
        stream = Stream(source, positions, streams[0] if streams else None, group)
        streams.append(opened.enter_context(contextlib.closing(stream)))
    return streams
