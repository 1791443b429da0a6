"""This module reads the peak resident memory of this process."""

import re
import sys
from pathlib import Path

import psutil


def peak_rss_mb() -> float:
    if sys.platform == "linux":
        # Not getrusage, which starts from the peak of the program that launched us.
        kibibytes = re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())[0]
        return int(kibibytes) * 1024 / 1e6
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
