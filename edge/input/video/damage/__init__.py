"""This package finds the damage in a video file, so that a lost or painted-over frame is never taken for sound track.

`checked_frames` is the one way in. PyAV's decoder adds what FFmpeg reveals, through `ledger.DamageLedger`.
"""

from typing import Iterator, Optional

from edge.core.frame import CUT_SHORT, DAMAGED_VIDEO, UNREADABLE, Frame, UnreadableError, cannot_read
from edge.input.video.damage.ending import is_cut_short
from edge.input.video.damage.timeline import Timeline
from edge.input.video.decoder import Decoded, Decoder


def checked_frames(path: str, decoder: Decoder, pictures: Iterator[Decoded]) -> Iterator[Frame]:
    """Numbers the decoder's `pictures`, and adds a frame without a picture for each stretch that is missing.

    A frame that cannot be trusted has a `reason`. If `pictures` raises UnreadableError, that is the last frame.
    """
    timeline = Timeline(path, decoder.period_s)
    last: Optional[Frame] = None  # each frame waits for the next: the last before any damage may be half painted in
    try:
        for frame in timeline.all_frames(pictures):
            if last:
                yield last._replace(reason=DAMAGED_VIDEO) if frame.error else last
            last = frame
        has_lost_end = last is not None and is_cut_short(path, timeline, decoder)
    except (UnreadableError, OSError) as error:  # the second, if the card is pulled out meanwhile
        yield from [last] if last else []
        cause = cannot_read(error) if isinstance(error, OSError) else str(error)
        yield Frame.unseen(path, cause, UNREADABLE, last.number + 1 if last else 0, last and timeline.end_s)
        return
    if last and has_lost_end:
        yield last._replace(reason=CUT_SHORT, error=None)
        yield timeline.cut_short()
    elif last:
        yield last
