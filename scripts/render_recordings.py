"""Writes the tutorial's two recordings of rendered track, two months apart, into the folder `recordings`."""

import datetime
from pathlib import Path

import av
import cv2
import numpy as np

from edge.input.demo import SIDE, render_head
from edge.input.rendering.defects import paint_defect
from edge.input.rendering.run import RenderedRun
from edge.input.rendering.texture import Random, tinted

# The camera is the one that the tutorial works out.
WIDTH, HEIGHT, FPS, HEAD_PX = 1280, 720, 30, 128
METRES_PER_PIXEL, METRES_PER_SECOND = 0.07 / HEAD_PX, 15 / 3.6
LENGTH_M, METRES_PER_DEGREE = 6.4, 111_190
_HEAD = slice((WIDTH - HEAD_PX) // 2, (WIDTH + HEAD_PX) // 2)
_SEED, _SHOULDER, _STEEL = 3, 16, (1.9, 1.75, 1.65)
Defects = list[tuple[str, float, int]]  # each one's kind, its metres from the start, and the seed of its shape


def _row(metres: float) -> int:
    return round(metres / METRES_PER_PIXEL)


def sound_track() -> RenderedRun:
    rows = _row(LENGTH_M)
    tiles = render_head([""] * (rows * (SIDE - 2 * _SHOULDER) // (SIDE * HEAD_PX)))
    grey = cv2.resize(tiles[:, _SHOULDER:-_SHOULDER], (HEAD_PX, rows), interpolation=cv2.INTER_AREA)
    return RenderedRun(_SEED, (WIDTH, HEIGHT), [tinted(grey, np.array(_STEEL) / 255)], [WIDTH / 2], parallax=1.25)


def _subtitle(number: int, start: datetime.datetime, metres: float) -> str:
    """Returns one frame's time and position, in the form that DJI's cameras write."""
    begin, end = (f"00:00:{each / FPS:06.3f}".replace(".", ",") for each in (number, number + 1))
    clock = (start + datetime.timedelta(seconds=number / FPS)).isoformat(" ", "milliseconds")
    place = f"[latitude: {48 + metres / METRES_PER_DEGREE:.8f}] [longitude: 11.0]"
    return f"{number + 1}\n{begin} --> {end}\n{clock}\n{place}\n"


def film(track: RenderedRun, path: Path, days_ago: int, defects: Defects, dark_m: tuple[float, float] = (0, 0)) -> None:
    """The picture is black between the two `dark_m`, as if the lamp had failed."""
    shading, subtitles = np.ones((_row(LENGTH_M), HEAD_PX, 3), np.float32), []
    for kind, metres, seed in defects:
        paint_defect(Random(seed), shading, kind, _row(metres))
    start = datetime.datetime.combine(datetime.date.today() - datetime.timedelta(days_ago), datetime.time(9))
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", FPS, width=WIDTH, height=HEIGHT, bit_rate=60_000_000)
        for number, top in enumerate(range(0, _row(LENGTH_M) - HEIGHT, _row(METRES_PER_SECOND / FPS))):
            picture, metres = track.frame(top), top * METRES_PER_PIXEL
            picture[:, _HEAD] = cv2.convertScaleAbs(picture[:, _HEAD] * shading[top : top + HEIGHT])
            if dark_m[0] < metres < dark_m[1]:
                picture[:] = 0
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
            subtitles.append(_subtitle(number, start, metres))
        video.mux(stream.encode())
    path.with_suffix(".srt").write_text("\n".join(subtitles))


if __name__ == "__main__":
    folder, track = Path("recordings"), sound_track()
    folder.mkdir(exist_ok=True)
    lasting = [("spall", 1.2, 3), ("squat", 2.6, 3)]
    film(track, folder / "earlier.mp4", 61, lasting)
    film(track, folder / "latest.mp4", 1, [*lasting, ("break", 5.5, 4)], dark_m=(3.2, 4.5))
