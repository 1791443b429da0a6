"""Labelled photos to a run: a fine-tuned trunk and a forest on its features."""
