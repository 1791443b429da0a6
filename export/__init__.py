"""This package turns a run, or a user's own trunk and forest, into a bundle."""
