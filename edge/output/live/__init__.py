"""Watching an inspection as it runs: in a window, on a page, or in a video."""
