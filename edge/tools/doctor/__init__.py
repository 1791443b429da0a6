"""Checking a machine, and testing its engines."""
