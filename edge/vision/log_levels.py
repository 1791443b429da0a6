"""This table takes a grey level to its logarithm, in which a change of the light is only an offset."""

import numpy as np

LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 8)  # the 8 keeps the noise of a dark picture small
