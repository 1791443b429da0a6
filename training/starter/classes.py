"""This module lists the starter's classes, and defines a strip in which each pixel has one."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.model.strip_map.layout import BAND, GAP, SPOT

SIDE = 96  # the strip's breadth in pixels
NAMES = (
    *("healthy", "damage", "scratch", "dirt", "joint", "squat"),
    *("spalling", "shelling", "flaking", "crack", "fracture", "anomaly"),
)
HEALTHY, DAMAGE, SCRATCH, DIRT, JOINT, SQUAT, SPALLING, SHELLING, FLAKING, CRACK, FRACTURE, ANOMALY = range(len(NAMES))
UNSURE = 255  # nothing is learned from these pixels, except that they are no gap

KIND_OF = np.full(256, -1)
KIND_OF[1 : len(NAMES)] = SPOT
KIND_OF[[JOINT, FRACTURE]], KIND_OF[FLAKING] = GAP, BAND

_DOUBTFUL_RIM = np.ones((5, 5), np.uint8)


class LabelledStrip(NamedTuple):
    """This is a strip with a class for each pixel. Painters change both arrays in place."""

    pixels: np.ndarray  # grey, from 0 to 1 as float32, or as uint8 once it has been through a camera
    classes: np.ndarray  # uint8

    def label(self, inside: np.ndarray, index: int) -> None:
        """Give a class to the pixels `inside`. An outline is never exact, so the healthy ones around become unsure."""
        near = cv2.dilate(inside.astype(np.uint8), _DOUBTFUL_RIM) > 0
        self.classes[near & (self.classes == HEALTHY)] = UNSURE
        self.classes[inside] = index
