"""This package finds the fastenings beside a rail, and compares each with the others of the same track."""
