"""JetPack 4's GStreamer elements in software, with the habits that their sources show.

Between them, pictures travel as BGR bytes under NVMM caps, which no other element can read.
"""

import contextlib

import cv2
import numpy as np

from edge.input.gstreamer import library

Gst = library.load().Gst
from gi.repository import GObject  # noqa: E402

NVMM = "video/x-raw(memory:NVMM),format=NV12,width={},height={},framerate=30/1"


class _Filter(Gst.Bin):
    """Passes each buffer through `convert`, which returns the new caps and bytes."""

    def __init__(self):
        super().__init__()
        taker, self._giver = Gst.ElementFactory.make("appsink"), Gst.ElementFactory.make("appsrc")
        for name, value in {"emit-signals": True, "sync": False, "async": False}.items():
            taker.set_property(name, value)
        self._giver.set_property("format", Gst.Format.TIME)
        self._giver.set_property("is-live", True)  # or the two halves would wait for each other to start
        taker.connect("new-sample", self._take)
        for element, side in ((taker, "sink"), (self._giver, "src")):
            self.add(element)
            self.add_pad(Gst.GhostPad.new(side, element.get_static_pad(side)))

    def _take(self, taker):
        sample = taker.pull_sample()
        caps, data = self.convert(sample.get_caps(), sample.get_buffer().extract_dup(0, sample.get_buffer().get_size()))
        self._giver.set_caps(Gst.Caps.from_string(caps))
        return self._giver.push_buffer(Gst.Buffer.new_wrapped(data))


class JpegDecoder(_Filter):
    mjpeg = GObject.Property(type=bool, default=False)
    levels = staticmethod(lambda bgr: bgr)

    def convert(self, caps, data):
        bgr = self.levels(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR).astype(np.float32))
        return NVMM.format(bgr.shape[1], bgr.shape[0]), bgr.tobytes()


class Converter(_Filter):
    def convert(self, caps, data):
        width, height = (caps.get_structure(0).get_int(name)[1] for name in ("width", "height"))
        if "NVMM" not in caps.to_string():
            packed = np.frombuffer(data, np.uint8).reshape(height, -1)[:, : 2 * width].reshape(height, width, 2)
            return NVMM.format(width, height), cv2.cvtColor(packed, cv2.COLOR_YUV2BGR_YUY2).astype(np.float32).tobytes()
        bgr = np.frombuffer(data, np.float32).reshape(height, width, 3)
        luma, red, blue = cv2.split(cv2.cvtColor(bgr / 255, cv2.COLOR_BGR2YCrCb))
        # Always BT.601 at limited range, with no word of it in the caps.
        luma = np.pad(16 + 219 * luma, ((0, 0), (0, -width % 4)), "constant")
        colours = [np.pad(16 + 224 * c[::2, ::2], ((0, 0), (0, -width % 8 // 2)), "constant") for c in (blue, red)]
        wanted = self.get_static_pad("src").peer_query_caps(None)
        is_nv12 = wanted.can_intersect(Gst.Caps.from_string("video/x-raw,format=NV12"))
        planes = [luma, np.dstack(colours)] if is_nv12 else [luma, *colours]
        caps = f"video/x-raw,format={'NV12' if is_nv12 else 'I420'},width={width},height={height},framerate=30/1"
        return caps, b"".join(np.rint(plane.clip(0, 255)).astype(np.uint8).tobytes() for plane in planes)


@contextlib.contextmanager
def registered(**types):
    for name, kind in types.items():
        assert Gst.Element.register(None, name, Gst.Rank.NONE, kind.__gtype__)
    try:
        yield
    finally:
        for name in types:
            Gst.Registry.get().remove_feature(Gst.ElementFactory.find(name))
