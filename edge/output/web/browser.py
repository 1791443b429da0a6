"""This module shows a page to the person at this machine."""

import os
import sys
import threading
import webbrowser


def has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def open_in_browser(url: str) -> None:
    if has_screen() or os.environ.get("BROWSER"):  # else a text browser would take over the terminal
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
