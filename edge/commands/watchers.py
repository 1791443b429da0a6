"""edge-infer's options for those who watch it run, and what they open."""

import argparse
import contextlib
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Optional

from edge.commands import network_options

if TYPE_CHECKING:
    from edge.core.fix import Fix
    from edge.core.result import Result
    from edge.model.manifest import Manifest
    from edge.output.fleet.publisher import Publisher
    from edge.output.live.video import VideoFile
    from edge.output.live.window import Window


def add_watcher_options(parser: argparse.ArgumentParser) -> None:
    group = network_options.add_network_options(parser, "the live view, and Prometheus metrics at /metrics")
    group.add_argument("--show", action="store_true", help="the live view in a window, or else in the browser")
    group.add_argument("--save-video", type=Path, metavar="FILE", help="the live view as .mp4 or .avi")


def check_watcher_options(arguments: argparse.Namespace) -> None:
    if arguments.mqtt and not (arguments.out or arguments.surveys):
        raise argparse.ArgumentTypeError("--mqtt sends from a survey, so it needs --out")
    if arguments.save_video and any(
        Path(p).resolve() in arguments.save_video.resolve().parents for p in arguments.paths
    ):
        raise argparse.ArgumentTypeError("--save-video is inside a folder that is being inspected. Put it elsewhere")


def wants_watchers(arguments: argparse.Namespace) -> bool:
    return bool(arguments.show or arguments.save_video or arguments.mqtt or network_options.wants_server(arguments))


class Watchers:
    def __init__(
        self, arguments: argparse.Namespace, manifest: "Manifest", survey: Optional[Path], stop: threading.Event
    ) -> None:
        from edge.output.live.status import Status

        self.status, self._stop = Status(manifest, survey), stop
        self._window: Optional[Window] = None
        self._video: Optional[VideoFile] = None
        self._publisher: Optional[Publisher] = None
        broker = network_options.broker(arguments)
        with contextlib.ExitStack() as opened:
            self._open_view(arguments, opened)
            if arguments.save_video:
                from edge.output.live import video

                self._video = video.VideoFile(arguments.save_video, self.status, arguments.camera is not None)
                opened.callback(self._video.close)
            if broker and survey:
                from edge.output.fleet import publisher

                earlier = sorted(set(arguments.surveys.glob("[0-9]*-*")) - {survey}) if arguments.surveys else []
                self._publisher = publisher.Publisher(broker, [survey, *earlier], self.status.health)
            self._opened = opened.pop_all()

    def _open_view(self, arguments: argparse.Namespace, opened: contextlib.ExitStack) -> None:
        if arguments.show:
            from edge.output.live import window

            self._window = window.Window.open(self.status)
            if self._window:
                opened.callback(self._window.close)
        in_browser = arguments.show and not self._window
        if in_browser or network_options.wants_server(arguments):
            from edge.output.live.app import live_app
            from edge.output.web.browser import open_in_browser

            server = network_options.serve(live_app(self.status), arguments, "Live view")
            opened.callback(server.close)
            if in_browser:
                open_in_browser(server.private_url)

    def add(self, result: "Result", fix: "Optional[Fix]") -> None:
        self.status.add(result, fix)
        if self._video:
            self._video.add(result, fix)
        if self._window and not self._window.refresh():
            self._stop.set()

    def close(self) -> bool:
        """Returns whether all went out."""
        self._opened.close()
        is_all_sent = self._publisher.close() if self._publisher else True
        return is_all_sent and not (self._video and self._video.failed)
