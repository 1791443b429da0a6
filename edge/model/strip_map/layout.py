"""This module defines the map that a strip trunk gives: a vector of channels for each cell of the strip."""

CELL = 8  # pixels of the strip, on each side of a cell
SUBCELLS = 2  # outlines are drawn this much finer than the cells

# Marks of different kinds may overlap, as a spall within flaking does, so each kind has a map of its own.
GAP, BAND, SPOT = KINDS = 0, 1, 2
UNMARKED = len(KINDS)  # the kind of a tile that is pooled whole

MARK_CHANNELS = slice(0, len(KINDS) * SUBCELLS**2)  # logits, in the order of kind, row and column
NOT_RAIL_CHANNEL, BLUR_CHANNEL = MARK_CHANNELS.stop, MARK_CHANNELS.stop + 1  # logits
FIRST_FEATURE = BLUR_CHANNEL + 1  # from here on, the channels are pooled for the forest
