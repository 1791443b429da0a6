"""CUDA preprocessing, and the few driver calls that it needs."""
