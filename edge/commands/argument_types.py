"""Types for argparse that several commands share."""

import argparse
import math
from typing import Callable, Tuple, TypeVar

Number = TypeVar("Number", int, float)


def at_least(minimum: Number) -> Callable[[str], Number]:
    """An argparse type for finite numbers of the kind of `minimum`."""

    def number(text: str) -> Number:
        value = type(minimum)(text)
        if not minimum <= value < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a number of {minimum} or more")
        return value

    return number


def size_in_pixels(text: str) -> Tuple[int, int]:
    """An argparse type: `WIDTHxHEIGHT`, or one number for a square."""
    width, _, height = text.lower().partition("x")
    return at_least(32)(width), at_least(32)(height or width)
