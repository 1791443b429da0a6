"""This package reads GStreamer's NV12 frames by PyGObject, with the timeouts, strides and colour that OpenCV hides."""
