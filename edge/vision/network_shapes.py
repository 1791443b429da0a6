"""This module defines what the finder's three networks take and give. Training and inference share these numbers."""

from typing import NamedTuple

from engines.preprocess import InputSpec


class NetworkShape(NamedTuple):
    """A network takes grey tiles, and gives `outputs` numbers for each cell of a grid laid over a tile."""

    name: str
    width: int
    height: int
    columns: int
    rows: int
    outputs: int
    most_taps: int

    @property
    def input(self) -> InputSpec:
        return InputSpec(self.width, self.height, "grey", (0.0,), (1.0,))


# Logits that the picture is no close-up, a close-up of a head that runs down it, and of one that runs across it.
CLOSE_UP = NetworkShape("close-up", 48, 48, columns=1, rows=1, outputs=3, most_taps=4)
NO_CLOSE_UP, RUNS_DOWN, RUNS_ACROSS = range(3)
# The logit that the cell is on a head; x and y from the cell to its centre line, in head widths; the logarithm of its
# width in SEARCH_UNIT_PX; and the cosine and sine of twice its angle to the x axis.
SEARCH = NetworkShape("search", 128, 128, columns=32, rows=32, outputs=6, most_taps=3)
SEARCH_UNIT_PX = 16.0
SEARCH_WIDTHS_PX = 2.2, 110.0  # the narrowest and widest heads that it learns
# It looks along a rail that is roughly known. The logit that the cell is on a head; the way across to its centre line,
# in expected head widths; and the logarithm of its width over the expected one.
FOLLOW = NetworkShape("follow", 96, 48, columns=24, rows=6, outputs=3, most_taps=2)
FOLLOW_BREADTH = 6.0  # in expected head widths
FOLLOW_LENGTHS = 2.0, 14.0  # the shortest and longest stretches that it learns, in head widths
