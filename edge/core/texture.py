"""This module defines what is kept of a frame in order to measure the motion to the next."""

from typing import Callable, Dict, NamedTuple, Optional, Tuple

import numpy as np

GroundSpectra = Dict[Tuple[int, int], np.ndarray]  # by rail and side, where the ground has any grain


class Ground:
    """The ground's spectra are made when they are first asked for, since the heads mostly show the motion alone."""

    def __init__(self, make: Optional[Callable[[], GroundSpectra]], made: Optional[GroundSpectra] = None) -> None:
        self._make, self._made = make, made or {}

    @property
    def spectra(self) -> GroundSpectra:
        make = self._make  # two threads may both make them, and get the same
        if make:
            self._made, self._make = make(), None
        return self._made

    def so_far(self) -> "Ground":
        """Returns a ground that keeps no picture alive, and has spectra only if they have been needed."""
        return Ground(None, self._made)


class Texture(NamedTuple):
    """A texture holds the spectra of narrow strips that run the length of the view."""

    heads: Dict[Tuple[int, bool], np.ndarray]  # by rail, and by whether the strip lies across the picture
    ground: Ground
    parallax: float  # a guess at how many times faster than the ground a head moves, since it is nearer
    has_head_grain: bool

    @property
    def has_grain(self) -> bool:
        """Tells whether there is enough that two frames which share any track should be seen to."""
        return self.has_head_grain or bool(self.ground.spectra)


class Shift(NamedTuple):
    """A shift is the head's motion as a share of the view's length, positive towards the end of the view."""

    share: float
    parallax: Optional[float] = None  # if both the head and the ground were measured
    assumed_parallax: Optional[float] = None  # if only the ground was

    def given(self, parallax: Optional[float]) -> "Shift":
        """Returns the shift with the `parallax` that earlier frames measured, in place of any that it assumed."""
        if not (parallax and self.assumed_parallax):
            return self
        return Shift(self.share * parallax / self.assumed_parallax, None, parallax)
