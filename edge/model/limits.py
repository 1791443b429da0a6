"""These limits hold for every model. The module imports nothing, so that option parsers can check them."""

MAX_INPUT_SIDE = 1024  # pixels
