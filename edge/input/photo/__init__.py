"""This package reads a photo and its tags."""
