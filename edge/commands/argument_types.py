"""This module defines the types for argparse that several commands share."""

import argparse
import math
import re
from typing import Callable, Tuple, TypeVar

from engines.errors import UsageError

Number = TypeVar("Number", int, float)
Value = TypeVar("Value")


def decimal(text: str) -> float:
    """Reads a finite number with a decimal point or a decimal comma."""
    plain = text.strip().replace("\u2212", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", plain):
        whole, fraction = plain.replace(",", ""), plain.replace(",", ".")
        raise argparse.ArgumentTypeError(f"{text} could mean {whole} or {fraction}. Write the one that you mean")
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"{text!r} is not a plain number. Write it like 0.5 or 0,5, with no unit")
    return value


def at_least(minimum: Number) -> Callable[[str], Number]:
    """Returns an argparse type for finite numbers of the kind of `minimum`."""

    def number(text: str) -> Number:
        value = type(minimum)(decimal(text) if isinstance(minimum, float) else text)
        if value < minimum:
            raise argparse.ArgumentTypeError(f"{text} is not a number of {minimum} or more")
        return value

    return number


def size_in_pixels(text: str) -> Tuple[int, int]:
    """Reads `WIDTHxHEIGHT`, or one number for a square."""
    width, _, height = text.lower().replace("\u00d7", "x").partition("x")
    return at_least(32)(width), at_least(32)(height or width)


def with_usage_errors(read: Callable[[str], Value]) -> Callable[[str], Value]:
    """Makes an argparse type of a function that raises UsageError."""

    def value(text: str) -> Value:
        try:
            return read(text)
        except UsageError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return value
