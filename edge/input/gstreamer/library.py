"""Loading GStreamer, which a plain install does not have."""

import functools
from typing import Any, NamedTuple, Optional

INSTALL = "sudo apt install python3-gi gir1.2-gst-plugins-base-1.0 gstreamer1.0-plugins-good gstreamer1.0-plugins-bad"


class Library(NamedTuple):
    Gst: Any
    GstVideo: Any
    GLib: Any


@functools.lru_cache(maxsize=None)
def load() -> Optional[Library]:
    try:
        import gi

        gi.require_version("Gst", "1.0")
        gi.require_version("GstVideo", "1.0")
        from gi.repository import GLib, Gst, GstVideo
    except (ImportError, ValueError):
        return None
    Gst.init([])
    return Library(Gst, GstVideo, GLib)


def has_element(name: str) -> bool:
    """Listed is not enough: NVIDIA's plugins can fail as they load."""
    library = load()
    factory = library.Gst.ElementFactory.find(name) if library else None
    return factory is not None and factory.load() is not None
