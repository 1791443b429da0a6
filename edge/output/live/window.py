"""This module shows frames in OpenCV's window. Only the main thread may draw it."""

import time
from typing import Optional

import cv2

from edge.output.live.draw import captioned, side_by_side
from edge.output.live.status import Status
from edge.output.web.browser import has_screen

_TITLE = "railedge (Q stops)"
_REFRESH_S, _SIZE = 0.1, (960, 540)


class PreviewWindow:
    """This window shows the live view on the device's own screen."""

    def __init__(self, status: Status) -> None:
        self._status, self._drawn_at = status, -_REFRESH_S

    @classmethod
    def open(cls, status: Status) -> Optional["PreviewWindow"]:
        if not has_screen():  # a Qt build would abort
            return None
        try:
            cv2.namedWindow(_TITLE, cv2.WINDOW_NORMAL)
        except cv2.error:  # a headless build
            return None
        return cls(status)

    def refresh(self) -> bool:
        """Draws the latest frame if one is due. Returns False once the user asks to stop."""
        latest = self._status.latest
        if latest is None or (time.monotonic() - self._drawn_at < _REFRESH_S and not latest.frame.error):
            return True
        self._drawn_at = time.monotonic()
        status = self._status
        each = {name: camera.latest for name, camera in status.cameras.items()}
        cv2.imshow(_TITLE, side_by_side(each, status, _SIZE) if each else captioned(latest, status, _SIZE))
        return cv2.waitKey(1) & 0xFF not in b"qQ\x1b"

    def close(self) -> None:
        cv2.destroyAllWindows()
