"""This package holds the plain values that all other parts share: frames, results, class roles, text and files."""
