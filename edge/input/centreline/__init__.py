"""This package reads a track's centreline with its posts, and gives the chainage of a position."""
