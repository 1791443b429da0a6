"""This module lets `torchrun -m training` start edge-train."""

import sys

from training.command import main

sys.exit(main())
