"""One running pipeline, and the pictures that come out of it."""

import time
from typing import Any, Mapping, NamedTuple, Optional

import numpy as np

from edge.input.gstreamer import library
from engines.errors import RailedgeError
from engines.picture import Picture, YuvColour

_SINK = "video/x-raw,format=NV12 ! appsink name=railedge_sink max-buffers=2 sync=false enable-last-sample=false"
_PULL_NS = 100_000_000
_SKIP, _TRY = 2, 0  # answers to decodebin's autoplug-select
_RTSP_LATENCY_MS = 200
_RTSP_OVER_TCP = 4
_QUARTER_TURNS = {"rotate-90": -1, "rotate-180": 2, "rotate-270": 1}


class GStreamerError(RailedgeError):
    pass


class Recipe(NamedTuple):
    """A pipeline up to its converter. Users' text goes into `source_properties`, where it cannot become syntax."""

    description: str
    source_properties: Mapping[str, Any]  # of the element named `source`
    software_only: bool = False  # keeps a uridecodebin from NVIDIA's decoders


class Sample(NamedTuple):
    picture: Picture
    time_s: Optional[float]  # the buffer's timestamp
    period_s: Optional[float]
    age_s: float  # how long ago a live source stamped it
    sequence: Optional[int]  # the driver's count of frames
    copy_s: float


class Reader:
    def __init__(self, recipe: Recipe, colour: Optional[YuvColour] = None) -> None:
        loaded = library.load()
        if loaded is None:
            raise GStreamerError(f"GStreamer's Python bindings are missing. Install them: {library.INSTALL}")
        self._gst, self._video, glib = loaded
        self._colour = colour
        self._quarter_turns = 0
        self._caps: Any = None
        self._info: Any = None
        self._error: Optional[str] = None
        self.ended = False
        try:
            flags = self._gst.ParseFlags.FATAL_ERRORS
            self._pipeline = self._gst.parse_launch_full(f"{recipe.description} ! {_SINK}", None, flags)
        except glib.Error as error:
            raise GStreamerError(f"GStreamer cannot build its pipeline ({error.message})") from error
        self._sink, self._bus = self._pipeline.get_by_name("railedge_sink"), self._pipeline.get_bus()
        self._configure(recipe)
        if self._pipeline.set_state(self._gst.State.PLAYING) == self._gst.StateChangeReturn.FAILURE:
            self._read_messages()
            self.close()
            raise GStreamerError(self._error or "GStreamer cannot start its pipeline")

    def _configure(self, recipe: Recipe) -> None:
        source = self._pipeline.get_by_name("source")
        for name, value in recipe.source_properties.items():
            source.set_property(name, value)
        if "uri" in recipe.source_properties:
            source.connect("source-setup", _set_up_network_source)
        if recipe.software_only:
            source.connect("autoplug-select", _refuse_nvidia_decoders)

    def pull(self) -> Optional[Sample]:
        """None if no picture came within a tenth of a second, or if the stream has `ended`."""
        sample = self._sink.emit("try-pull-sample", _PULL_NS)
        if sample is None:
            self.ended = self._sink.get_property("eos")
        self._read_messages()
        if sample is None and self._error:  # the pictures before an error come out first
            raise GStreamerError(self._error)
        return None if sample is None else self._convert(sample)

    def _read_messages(self) -> None:
        types = self._gst.MessageType
        for message in iter(lambda: self._bus.pop_filtered(types.ERROR | types.TAG), None):
            if message.type == types.ERROR:
                self._error = self._error or message.parse_error()[0].message.rstrip(".")
            else:
                found, orientation = message.parse_tag().get_string("image-orientation")
                if found:
                    self._quarter_turns = _QUARTER_TURNS.get(orientation, 0)

    def _convert(self, sample: Any) -> Sample:
        start = time.perf_counter()
        buffer, info = sample.get_buffer(), self._video_info(sample.get_caps())
        mapped, memory = buffer.map(self._gst.MapFlags.READ)
        if not mapped:
            raise GStreamerError("GStreamer gave a picture that cannot be read")
        try:
            data = bytes(memory.data)  # a copy either way, so the camera gets its buffer back at once
        finally:
            buffer.unmap(memory)
        layout = self._video.buffer_get_video_meta(buffer) or info
        picture = nv12_picture(data, info.width, info.height, layout.offset, layout.stride, self._colour_of(info))
        picture = picture.turned(self._quarter_turns)
        stamped = buffer.pts != self._gst.CLOCK_TIME_NONE
        return Sample(
            picture,
            buffer.pts / 1e9 if stamped else None,
            info.fps_d / info.fps_n if info.fps_n else None,
            self._age_s(sample) if stamped else 0.0,
            None if buffer.offset == self._gst.BUFFER_OFFSET_NONE else buffer.offset,
            time.perf_counter() - start,
        )

    def _video_info(self, caps: Any) -> Any:
        if self._caps is None or not caps.is_equal(self._caps):
            if hasattr(self._video.VideoInfo, "new_from_caps"):
                self._info = self._video.VideoInfo.new_from_caps(caps)
            else:  # before GStreamer 1.20
                self._info = self._video.VideoInfo()
                self._info.from_caps(caps)
            self._caps = caps
        return self._info

    def _colour_of(self, info: Any) -> YuvColour:
        is_709 = info.colorimetry.matrix == self._video.VideoColorMatrix.BT709
        is_full = int(info.colorimetry.range) == 1  # GST_VIDEO_COLOR_RANGE_0_255
        return self._colour or YuvColour("bt709" if is_709 else "bt601", is_full)

    def _age_s(self, sample: Any) -> float:
        clock = self._pipeline.get_clock()
        running = sample.get_segment().to_running_time(self._gst.Format.TIME, sample.get_buffer().pts)
        return max(0.0, (clock.get_time() - self._pipeline.get_base_time() - running) / 1e9) if clock else 0.0

    def duration_s(self) -> Optional[float]:
        known, nanoseconds = self._pipeline.query_duration(self._gst.Format.TIME)
        return nanoseconds / 1e9 if known and nanoseconds > 0 else None

    def next_sample(self, timeout_s: float) -> Sample:
        """Closes the pipeline if it has none to give."""
        deadline = time.monotonic() + timeout_s
        try:
            while time.monotonic() < deadline and not self.ended:
                sample = self.pull()
                if sample:
                    return sample
            raise GStreamerError("no picture came")
        except GStreamerError:
            self.close()
            raise

    def close(self) -> None:
        self._pipeline.set_state(self._gst.State.NULL)


def nv12_picture(data: bytes, width: int, height: int, offsets: Any, strides: Any, colour: YuvColour) -> Picture:
    """Views of the two planes. numpy checks that they fit in `data`."""
    luma = np.ndarray((height, width), np.uint8, data, offsets[0], (strides[0], 1))
    chroma = np.ndarray(((height + 1) // 2, (width + 1) // 2, 2), np.uint8, data, offsets[1], (strides[1], 2, 1))
    return Picture(luma, chroma, colour)


def _set_up_network_source(_: Any, source: Any) -> None:
    if source.get_factory().get_name() == "rtspsrc":
        source.set_property("latency", _RTSP_LATENCY_MS)
        # A packet lost over UDP smears the picture, and a smear would be judged as if it were track.
        source.set_property("protocols", _RTSP_OVER_TCP)


def _refuse_nvidia_decoders(_: Any, pad: Any, caps: Any, factory: Any) -> int:
    return _SKIP if factory.get_name().startswith(("nv", "omx")) else _TRY
