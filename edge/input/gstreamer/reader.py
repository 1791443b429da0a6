"""This module runs one GStreamer pipeline and hands out its pictures."""

import time
from typing import Any, Mapping, NamedTuple, Optional

from edge.input.gstreamer import library
from edge.input.gstreamer.layout import Layout
from edge.input.gstreamer.library import GStreamerError
from edge.input.gstreamer.mapping import BufferReader
from engines.picture import Picture, YuvColour

# I420 comes first: software decoders make it, and GStreamer 1.14 has no fast conversion to NV12.
_SINK = (
    'capsfilter caps="video/x-raw,format={I420,NV12}" ! '
    "appsink name=railedge_sink max-buffers=2 sync=false enable-last-sample=false"
)
_PULL_NS = 100_000_000
_SKIP, _TRY = 2, 0  # answers to decodebin's autoplug-select
_RTSP_LATENCY_MS = 200
_RTSP_OVER_TCP = 4
_QUARTER_TURNS = {"rotate-90": -1, "rotate-180": 2, "rotate-270": 1}


class Recipe(NamedTuple):
    """A recipe describes a pipeline up to its converter.

    Users' text goes into `source_properties`, where it cannot become syntax.
    """

    description: str
    source_properties: Mapping[str, Any]  # of the element named `source`
    software_only: bool = False  # keeps a uridecodebin from NVIDIA's decoders
    converted: YuvColour = YuvColour("bt601")  # what nvvidconv writes, where its caps do not say


class PulledPicture(NamedTuple):
    """This is a picture from a pipeline, in memory that stays as it is, with its timing."""

    picture: Picture
    time_s: Optional[float]  # the buffer's timestamp
    period_s: Optional[float]
    age_s: float  # how long ago a live source stamped it
    sequence: Optional[int]  # the driver's count of frames
    copy_s: float


class Reader:
    """A reader plays a pipeline until it is closed. One thread uses it. `colour` overrides what the stream says."""

    def __init__(self, recipe: Recipe, colour: Optional[YuvColour] = None) -> None:
        loaded = library.load()
        if loaded is None:
            raise GStreamerError(f"GStreamer's Python bindings are missing. Install them: {library.INSTALL}")
        self._library, self._gst = loaded, loaded.Gst
        self._recipe, self._colour = recipe, colour
        self._buffers = BufferReader(loaded)
        self.quarter_turns = 0
        self._layout: Optional[Layout] = None
        self._error: Optional[str] = None
        self.ended = False
        self._kinds_of_stream: set = set()
        try:
            flags = self._gst.ParseFlags.FATAL_ERRORS
            self._pipeline = self._gst.parse_launch_full(f"{recipe.description} ! {_SINK}", None, flags)
        except loaded.GLib.Error as error:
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
            # Plain functions, because a bound method would tie the pipeline to this object for ever.
            source.connect("source-setup", _set_up_network_source)
            source.connect("autoplug-select", _choose_decoder, recipe.software_only)
            source.connect("autoplug-continue", _leave_sound_undecoded, self._kinds_of_stream)

    @property
    def has_sound(self) -> bool:
        return "audio" in self._kinds_of_stream

    def pull(self) -> Optional[PulledPicture]:
        """Returns None if no picture came within a tenth of a second, or if the stream has `ended`."""
        # The signal of the same name would hold Python's lock while it waits, in PyGObject before 3.29.2.
        sample = self._sink.try_pull_sample(_PULL_NS)
        if sample is None:
            self.ended = self._sink.is_eos()
        self._read_messages()
        if sample is None and self._error:  # the pictures before an error come out first
            raise GStreamerError(self._error)
        return None if sample is None else self._pulled(sample)

    def _read_messages(self) -> None:
        types = self._gst.MessageType
        for message in iter(lambda: self._bus.pop_filtered(types.ERROR | types.TAG), None):
            if message.type == types.ERROR:
                self._error = self._error or message.parse_error()[0].message.rstrip(".")
            else:
                found, orientation = message.parse_tag().get_string("image-orientation")
                if found:
                    self.quarter_turns = _QUARTER_TURNS.get(orientation, 0)

    def _pulled(self, sample: Any) -> PulledPicture:
        start = time.perf_counter()
        buffer, layout = sample.get_buffer(), self._layout_of(sample.get_caps())
        stamped = buffer.pts != self._gst.CLOCK_TIME_NONE
        return PulledPicture(
            picture=layout.picture(buffer, self._buffers.bytes_of(buffer)).turned(self.quarter_turns),
            time_s=buffer.pts / 1e9 if stamped else None,
            period_s=layout.period_s,
            age_s=self._age_s(sample) if stamped else 0.0,
            sequence=None if buffer.offset == self._gst.BUFFER_OFFSET_NONE else buffer.offset,
            copy_s=time.perf_counter() - start,
        )

    def _layout_of(self, caps: Any) -> Layout:
        if self._layout is None or not caps.is_equal(self._layout.caps):
            self._layout = Layout(self._library, caps, self._last_converter(), self._recipe.converted)
            self._layout.colour = self._colour or self._layout.colour
        return self._layout

    def _last_converter(self) -> Any:
        """Returns the nvvidconv nearest to the sink, or None."""
        pad = self._sink.get_static_pad("sink")
        while pad is not None and pad.get_peer() is not None:
            element = pad.get_peer().get_parent_element()
            if element.get_factory().get_name() == "nvvidconv":
                return element
            pad = element.get_static_pad("sink")
        return None

    def _age_s(self, sample: Any) -> float:
        clock = self._pipeline.get_clock()
        running = sample.get_segment().to_running_time(self._gst.Format.TIME, sample.get_buffer().pts)
        return max(0.0, (clock.get_time() - self._pipeline.get_base_time() - running) / 1e9) if clock else 0.0

    def duration_s(self) -> Optional[float]:
        """Returns the length of the file's longest stream, which may be its sound."""
        known, nanoseconds = self._pipeline.query_duration(self._gst.Format.TIME)
        return nanoseconds / 1e9 if known and nanoseconds > 0 else None

    def next_picture(self, timeout_s: float) -> PulledPicture:
        """Waits for a picture. If none comes, it closes the pipeline and raises GStreamerError."""
        deadline = time.monotonic() + timeout_s
        try:
            while time.monotonic() < deadline and not self.ended:
                pulled = self.pull()
                if pulled:
                    return pulled
            raise GStreamerError("no picture came")
        except GStreamerError:
            self.close()
            raise

    def close(self) -> None:
        self._pipeline.set_state(self._gst.State.NULL)


def _set_up_network_source(_: Any, source: Any) -> None:
    if source.get_factory().get_name() == "rtspsrc":
        source.set_property("latency", _RTSP_LATENCY_MS)
        # A packet lost over UDP smears the picture, and a smear would be judged as if it were track.
        source.set_property("protocols", _RTSP_OVER_TCP)


def _choose_decoder(_: Any, pad: Any, caps: Any, factory: Any, software_only: bool) -> int:
    """Keeps NVIDIA's decoders from JPEG too, since its range is measured only for the cameras' own recipes."""
    is_nvidias = factory.get_name().startswith(("nv", "omx"))
    return _SKIP if is_nvidias and (software_only or caps.to_string().startswith("image/jpeg")) else _TRY


def _leave_sound_undecoded(_: Any, pad: Any, caps: Any, kinds_of_stream: set) -> bool:
    kind = caps.to_string().partition("/")[0]
    kinds_of_stream.add(kind)
    return kind != "audio"
