"""Trunk engines: a picture and rectangles in, one row of features per rectangle out."""

import os

# Official ONNX Runtime builds upload usage events unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
