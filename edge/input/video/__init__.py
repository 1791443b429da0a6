"""This package reads a video file, and notices what is damaged or missing in it."""
