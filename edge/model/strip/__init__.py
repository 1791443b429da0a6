"""This package judges a rail with a trunk that runs once along its strip, and outlines each mark."""
