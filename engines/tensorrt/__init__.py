"""This package runs a network on TensorRT 8.2 to 10."""
