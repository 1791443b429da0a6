"""This module defines the outcome of one check."""

from typing import NamedTuple

OK, WARN, FAIL = "ok", "warn", "fail"


class Check(NamedTuple):
    """A check says what was found, with the status OK, WARN or FAIL, and how to put it right."""

    name: str
    status: str
    detail: str
    fix: str = ""
