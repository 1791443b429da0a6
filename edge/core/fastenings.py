"""This module defines what the fastener task says of each fastening that it counts."""

FASTENERS = "fasteners"  # the task's name, and its key in the JSON
SOUND, UNUSUAL, MISSING, HIDDEN = STATES = ("sound", "unusual", "missing", "hidden")
LEFT, RIGHT = SIDES = ("left", "right")  # of the rail, as the tiles show it
