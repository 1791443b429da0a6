"""This module defines the ways in which the members of an ensemble are combined."""

AVERAGE, MAJORITY = VOTES = ("average", "majority")
