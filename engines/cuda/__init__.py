"""This package preprocesses with CUDA, and makes the few driver calls that this needs."""
