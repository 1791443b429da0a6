"""This package measures the pipeline's speed and memory."""
