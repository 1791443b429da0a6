"""This package turns labelled photos into a run: a fine-tuned trunk, and a head on its features."""
