"""This package serves the review page."""
