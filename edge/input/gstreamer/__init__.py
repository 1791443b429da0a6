"""NV12 frames from GStreamer through PyGObject, with the timeouts, strides and colour that OpenCV hides."""
