"""This package makes graphs of reduced precision, and holds the gates that they have to pass."""
