"""Reduced precision: making it, and the gates that it has to pass."""
