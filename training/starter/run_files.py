"""These are the files that training leaves for `python -m export.starter`."""

STRIPS_FILE, TRUNK_FILE = "strips.npz", "trunk.pt"
