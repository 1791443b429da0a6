"""This module reads what a Jetson says about itself. Elsewhere, every answer is empty."""

import re
import subprocess
from pathlib import Path
from typing import Dict, List, Optional, Tuple

ROOT = Path("/")
_OFFLINE_CELSIUS = -200
# Not cpu_edp or gpu_scaling, whose states only follow the temperature.
_THROTTLES = re.compile("balanced|cpufreq|devfreq")


def read(path: Path) -> str:
    """Returns a system file's text, or nothing. Sensors come and go, and an Orin's offline ones give None."""
    try:
        return (path.read_bytes() or b"").decode("ascii", "replace").strip("\0\n ")
    except OSError:
        return ""


def is_jetson() -> bool:
    return "nvidia,tegra" in read(ROOT / "proc/device-tree/compatible") or l4t_release() is not None


def model() -> str:
    return read(ROOT / "proc/device-tree/model")


def l4t_release() -> Optional[Tuple[int, int]]:
    match = re.search(r"R(\d+) .*?REVISION: (\d+)", read(ROOT / "etc/nv_tegra_release"))
    return (int(match.group(1)), int(match.group(2))) if match else None


def output_of(*command: str) -> str:
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, timeout=10, errors="replace")
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout


def power_mode() -> Optional[str]:
    match = re.search(r"NV Power Mode: *(\S+)", output_of("nvpmodel", "-q") or output_of("/usr/sbin/nvpmodel", "-q"))
    return match.group(1) if match else None


def temperatures_celsius() -> Dict[str, float]:
    found = {}
    for zone in sorted(ROOT.glob("sys/devices/virtual/thermal/thermal_zone*")):
        name, millidegrees = read(zone / "type"), read(zone / "temp")
        # PMIC-Die always reads 100.
        if name != "PMIC-Die" and re.fullmatch(r"-?\d+", millidegrees) and int(millidegrees) > 1000 * _OFFLINE_CELSIUS:
            found[name] = int(millidegrees) / 1000
    return found


def active_throttles() -> Optional[List[str]]:
    """Returns the cooling devices that now hold a clock down, or None if the board has none of that kind."""
    devices = ROOT.glob("sys/devices/virtual/thermal/cooling_device*")
    states = {read(device / "type"): read(device / "cur_state") for device in devices}
    throttles = {name: state for name, state in states.items() if _THROTTLES.search(name) and state.isdigit()}
    return sorted(name for name, state in throttles.items() if int(state)) if throttles else None
