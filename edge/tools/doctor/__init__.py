"""This package checks a machine, and tests its engines."""
