"""Screens, and what the browser tests ask of any page."""

from playwright.sync_api import expect

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
MARKUP = "<img src=x onerror=alert(1)></script>"
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
TABLET = {"viewport": {"width": 768, "height": 1024}, "has_touch": True}
PHONE = {"viewport": {"width": 320, "height": 568}, "has_touch": True}

expect.set_options(timeout=20_000)


def fits_its_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
