"""This module holds the sink that shows an inspection as it runs."""

import contextlib
import threading
from typing import TYPE_CHECKING, Optional

from edge.core.result import Result
from edge.core.sink import Sink
from edge.output.live.status import Status
from edge.output.settings import ViewSettings

if TYPE_CHECKING:
    from edge.output.live.video import VideoFile
    from edge.output.live.window import PreviewWindow


class LiveViewSink(Sink):
    """Opens the views that `settings` asks for. `status` has to get each result first. Q in the window sets `stop`."""

    def __init__(self, settings: ViewSettings, status: Status, is_live: bool, stop: threading.Event) -> None:
        self._status, self._stop = status, stop
        self._window: Optional[PreviewWindow] = None
        self._video: Optional[VideoFile] = None
        with contextlib.ExitStack() as opened:
            if settings.show:
                self._open_window(opened)
            if settings.serve or (settings.show and not self._window):
                self._open_page(settings, opened)
            if settings.save_video:
                from edge.output.live import video

                self._video = video.VideoFile(settings.save_video, status, is_live)
                opened.callback(self._video.close)
            self._opened = opened.pop_all()

    def _open_window(self, opened: contextlib.ExitStack) -> None:
        from edge.output.live import window

        self._window = window.PreviewWindow.open(self._status)
        if self._window:
            opened.callback(self._window.close)

    def _open_page(self, settings: ViewSettings, opened: contextlib.ExitStack) -> None:
        from edge.output.live.app import live_app
        from edge.output.web.browser import open_in_browser
        from edge.output.web.server import Server

        server = Server(live_app(self._status), settings.address, "Live view")
        opened.callback(server.close)
        if settings.show and not self._window:
            open_in_browser(server.private_url)

    def add(self, result: Result) -> None:
        if self._video:
            self._video.add(result)
        if self._window and not self._window.refresh():
            self._stop.set()

    def close(self) -> None:
        self._opened.close()
        self.failed = bool(self._video and self._video.failed)
