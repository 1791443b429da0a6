"""This package holds the engines, which take a picture and its regions, and give a row of features for each region."""

import os

# Official ONNX Runtime builds upload usage events unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
