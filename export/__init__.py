"""This package turns a run, or a user's own trunk and forest, into a bundle."""

from training import require_python

require_python()
