"""This package shows an inspection as it runs: in a window, on a page, in a video, or through Prometheus."""
