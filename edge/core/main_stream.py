"""This module names the stream of a lone camera. It stands alone so that settings can be read without OpenCV."""

MAIN_STREAM = "main"
