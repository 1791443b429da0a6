"""For torchrun -m training."""

import sys

from training.command import main

sys.exit(main())
