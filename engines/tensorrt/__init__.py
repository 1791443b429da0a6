"""The trunk on TensorRT 8.2 to 10."""
