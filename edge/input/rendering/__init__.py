"""This package renders railway track, for training the rail finder, for tests and for the demo.

Pictures are float32 BGR from 0 to 1, with the rails running down them. Sizes are in rail head widths unless their
names say pixels. No accuracy figure comes from these pictures.
"""
