"""These defaults for reading labelled sets need no heavy import, so that --help can show them."""

EVERY = 5  # of a labelled video, every fifth frame is taken
