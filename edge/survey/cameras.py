"""This module joins the coverage of a survey's cameras. Track is inspected only where each of them inspected it."""

from typing import Iterator, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from edge.core.records import Coverage, Stretch
from edge.input.camera.live import CAMERA_LOST
from edge.survey.alignment import Alignment, aligned
from edge.survey.gaps import gap_between
from edge.survey.mark import FramePosition, Mark
from edge.survey.odometer import UNCONFIRMED
from edge.survey.record_reader import RecordReader
from edge.survey.route import Passage, Route
from edge.survey.tally import Tally, side_by_side

NOT_FILMED = "not filmed by this camera"
LEAST_M = 0.01
_MEASURES = "time_s", "utc", "latitude", "longitude", "chainage"
Row = Tuple[Stretch, Mark]


class CameraAccount(NamedTuple):
    """This is what one camera inspected for one task, in the metres of its own route."""

    name: str
    trail: List[FramePosition]
    route: Route
    passages: List[Passage]
    tally: Tally
    rows: List[Row]
    tile_m: Optional[float]
    tiles_in_view: float
    alignment: Alignment = Alignment()

    @property
    def has_lengths(self) -> bool:
        return self.route.has_lengths

    @property
    def shared_metres(self) -> np.ndarray:
        """Gives the place of each of its route's frames along the leading camera's route."""
        return self.alignment.metres(self.route.metres)


def leading(cameras: Sequence[CameraAccount]) -> CameraAccount:
    """Returns the camera whose route the others are laid along: the longest, and one with positions if there is any."""

    def rank(camera: CameraAccount) -> Tuple[bool, bool, float, int]:
        length_m = float(np.ptp(camera.route.metres)) if camera.has_lengths else 0.0
        return camera.has_lengths, camera.route.has_positions, length_m, len(camera.trail)

    return max(cameras, key=rank)


def lined_up(reader: RecordReader, cameras: Sequence[CameraAccount]) -> List[CameraAccount]:
    """Returns the cameras, each with its alignment."""
    first, offsets = leading(cameras), {each["name"]: each["offset_m"] for each in reader.cameras}
    return [
        each._replace(alignment=aligned(each.route, first.route, offsets[each.name] - offsets[first.name]))
        if each is not first and each.has_lengths
        else each
        for each in cameras
    ]


def joint_totals(cameras: Sequence[CameraAccount], is_cut_short: bool) -> Coverage:
    first = leading(cameras)
    if not first.has_lengths:
        return Coverage()
    tally = first.tally if len(cameras) == 1 else side_by_side([_on_the_shared_route(each) for each in cameras])
    is_known = not is_cut_short and all(_is_measured(each) for each in cameras if each.has_lengths)
    return tally.totals(is_known, first.route.measured_by)


def _on_the_shared_route(camera: CameraAccount) -> Tally:
    tally = camera.tally
    return camera.alignment.moved(tally) if camera.has_lengths else Tally(tally.rails, np.zeros(0), tally.states[:, :0])


def _is_measured(camera: CameraAccount) -> bool:
    """The leading camera has measured what another missed while both were running."""
    first, last = camera.alignment.frames
    return all(camera.route.is_measured[:first] + camera.route.is_measured[last:])


def beyond_each_camera(reader: RecordReader, cameras: Sequence[CameraAccount]) -> Iterator[Row]:
    """Yields the track that only other cameras passed, before a camera's route and after it."""
    running = [each for each in cameras if each.has_lengths]
    for camera in cameras if running else ():
        # A camera that showed no track has missed all of it, which is listed from end to end.
        for way in (-1, 1) if camera.has_lengths else (1,):
            furthest = max(running, key=lambda each: (way * each.shared_metres).max())
            theirs = way * furthest.shared_metres
            own = way * camera.shared_metres
            reached = own.max() if camera.has_lengths else min(each.shared_metres.min() for each in running)
            if theirs.max() - reached >= LEAST_M:
                frames = furthest.route.frames
                ends = _passing(frames, theirs - reached), frames[theirs.argmax()]
                first, last = sorted(ends, key=lambda frame: frame.order)
                mark = gap_between(first, last, _why_beyond(camera, way))
                name = f"gap-{'before' if way < 0 else 'after'}-{1 + reader.camera_names.index(camera.name)}"
                stretch = reader.of_camera(furthest.name).stretch(name, mark, float(theirs.max() - reached), None)
                rails = [rail for rail, _ in camera.tally.rails]
                rail = rails[0] if len(rails) == 1 else "both" if len(rails) == 2 else "all"
                yield stretch._replace(camera=camera.name, rail=rail), mark


def _passing(frames: Sequence[FramePosition], metres: np.ndarray) -> FramePosition:
    """Returns where a route's `metres` are 0. Its frames are up to a second apart, so that mostly lies between two."""
    nearest = int(np.abs(metres).argmin())
    near = frames[nearest]
    for other in (each for each in (nearest - 1, nearest + 1) if 0 <= each < len(frames)):
        far = frames[other]
        if far.source == near.source and metres[nearest] * metres[other] < 0:
            share = float(metres[nearest] / (metres[nearest] - metres[other]))
            pairs = {name: (getattr(near, name), getattr(far, name)) for name in _MEASURES}
            measures = {name: a + share * (b - a) for name, (a, b) in pairs.items() if None not in (a, b)}
            return near._replace(frame=round(near.frame + share * (far.frame - near.frame)), **measures)
    return near


def _why_beyond(camera: CameraAccount, way: int) -> str:
    lost = [frame for _, mark in camera.rows if mark.reason == CAMERA_LOST for frame in (mark.first, mark.last)]
    if camera.has_lengths:
        return CAMERA_LOST if camera.route.frames[(way * camera.shared_metres).argmax()] in lost else NOT_FILMED
    return CAMERA_LOST if lost else UNCONFIRMED if camera.trail else NOT_FILMED


def chainage_apart_m(cameras: Sequence[CameraAccount]) -> float:
    """Returns by how much the cameras' chainages of one place usually differ."""
    charted = [
        np.array(
            sorted((m, f.chainage) for m, f in zip(each.shared_metres, each.route.frames) if f.chainage is not None)
        )
        for each in cameras
        if each.has_lengths
    ]
    charted = [each for each in charted if len(each)]
    medians = [0.0]
    for other in charted[1:]:
        shared = other[(charted[0][0, 0] <= other[:, 0]) & (other[:, 0] <= charted[0][-1, 0])]
        if len(shared):
            medians.append(float(np.median(np.abs(np.interp(shared[:, 0], *charted[0].T) - shared[:, 1]))))
    return max(medians)
