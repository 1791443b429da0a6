"""This package makes a register of each line and track from many surveys: its defects, and when it was last seen."""
