"""This module loads GStreamer, which a plain install does not have."""

import functools
from typing import Any, NamedTuple, Optional

from engines.errors import RailedgeError

INSTALL = "sudo apt install python3-gi gir1.2-gst-plugins-base-1.0 gstreamer1.0-plugins-good gstreamer1.0-plugins-bad"


class GStreamerError(RailedgeError):
    """A pipeline cannot be built, or has failed. The text is a clause for the caller to put in a sentence."""


class Library(NamedTuple):
    """These are the PyGObject modules that railedge uses."""

    Gst: Any
    GstVideo: Any
    GLib: Any


@functools.lru_cache(maxsize=None)
def load() -> Optional[Library]:
    """Returns the initialised modules, or None if GStreamer or PyGObject is missing."""
    try:
        import gi

        for name in ("Gst", "GstApp", "GstVideo"):
            gi.require_version(name, "1.0")
        # Importing GstApp gives an appsink its methods.
        from gi.repository import GLib, Gst, GstApp, GstVideo  # noqa: F401
    except (ImportError, ValueError):
        return None
    Gst.init([])
    return Library(Gst, GstVideo, GLib)


def has_element(name: str) -> bool:
    """Tells whether the element really loads. NVIDIA's plugins can be listed and still fail."""
    library = load()
    factory = library.Gst.ElementFactory.find(name) if library else None
    return factory is not None and factory.load() is not None
