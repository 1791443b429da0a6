"""This module decodes video with PyAV, which tells of damage that FFmpeg hides, and hands over its planes uncopied."""

import itertools
import logging
from typing import Any, Iterator, Optional

from edge.core.frame import UnreadableError
from edge.input.video.damage.ledger import DamageLedger
from edge.input.video.decoder import Decoded, Decoder
from edge.input.video.pyav_picture import picture_of
from engines.picture import Picture

log = logging.getLogger(__name__)


class PyAvDecoder(Decoder):
    """This decoder reads a video file through PyAV."""

    def __init__(self, path: str, grey: bool, keep_colour: bool, threads: int) -> None:
        self._grey, self._keep_colour = grey, keep_colour
        self._quarter_turns: Optional[int] = None  # some files state it only with their first frame
        self._ledger = DamageLedger(path, threads)
        track = self._ledger.track
        self.longest_side = max(track.stream.codec_context.width, track.stream.codec_context.height)
        self.period_s = track.period_s
        self.is_length_its_own = bool(track.stated_end_s) or len(track.file.streams) == 1
        if track.other_tracks:
            log.warning("%s has %d video tracks. Only the first is inspected.", path, 1 + track.other_tracks)

    def promised_frames(self) -> int:
        return self._ledger.track.promised_frames(self._ledger.first_stamp or 0)

    def decoded(self) -> Iterator[Decoded]:
        # Frames that are decoded side by side can lose their mark of damage, so after any, it is one at a time.
        for given, decoded in enumerate(self._ledger.decoded(self._picture)):
            if self._ledger.has_met_damage():
                self.close()
                try:
                    self._ledger = DamageLedger(self._ledger.track.path, threads=1)
                except UnreadableError as error:
                    raise UnreadableError("it is damaged, and was gone when it was read again. Put it back.") from error
                yield from itertools.islice(self._ledger.decoded(self._picture), given, None)
                return
            yield decoded

    def _picture(self, frame: Any) -> Picture:
        if self._quarter_turns is None:
            self._quarter_turns = round(frame.rotation / 90)
            aspect = float(self._ledger.track.stream.sample_aspect_ratio or 1)
            self.pixel_aspect = 1 / aspect if self._quarter_turns % 2 else aspect
        return picture_of(frame, self._grey, self._keep_colour).turned(self._quarter_turns)

    def close(self) -> None:
        self._ledger.close()
