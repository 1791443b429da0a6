"""This module records clocks, temperature, power and throttling, where the board shows them."""

import re
import shutil
import statistics
import subprocess
import threading
import time
from typing import Any, Dict, List, Optional

from edge.core import board

_INTERVAL_MS = 1000
_INPUT_RAILS = ("POM_5V_IN", "VDD_IN")
_AGX_RAILS = ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0")  # it has no single input rail


def parse_tegrastats(line: str) -> Dict[str, float]:
    """Read one line of tegrastats. Every field is optional, and differs between releases."""
    sample = {}
    cpu = re.search(r"CPU \[([^\]]*)\]", line)
    clocks = re.findall(r"@(\d+)", cpu.group(1)) if cpu else []
    if clocks:
        sample["cpu_mhz"] = max(map(float, clocks))
    gpu = re.search(r"GR3D_FREQ (\d+)%(?:@\[?(\d+))?", line)
    if gpu:
        sample["gpu_percent"] = float(gpu.group(1))
        if gpu.group(2):
            sample["gpu_mhz"] = float(gpu.group(2))
    rails = {name: int(milliwatts) for name, milliwatts in re.findall(r"\b((?:POM|VDD|VIN)_\w+) (\d+)(?:mW)?/", line)}
    drawn = [rails[name] for name in _INPUT_RAILS if name in rails][:1] or [rails[n] for n in _AGX_RAILS if n in rails]
    if drawn:
        sample["watts"] = sum(drawn) / 1000
    return sample


class HealthMonitor:
    """A monitor samples a Jetson once a second, on threads of its own, for the length of a `with` block."""

    def __init__(self) -> None:
        self._samples: List[Dict[str, Any]] = []
        self._latest: Dict[str, float] = {}
        self._stop = threading.Event()
        self._tegrastats: Optional[subprocess.Popen[str]] = None
        self._sampler = threading.Thread(target=self._sample, daemon=True)

    def __enter__(self) -> "HealthMonitor":
        if board.is_jetson():
            if shutil.which("tegrastats"):
                command = ["tegrastats", "--interval", str(_INTERVAL_MS)]
                self._tegrastats = subprocess.Popen(command, stdout=subprocess.PIPE, errors="replace")
                threading.Thread(target=self._follow, args=(self._tegrastats.stdout,), daemon=True).start()
            self._sampler.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        if self._sampler.is_alive():
            self._sampler.join()
        if self._tegrastats:
            self._tegrastats.kill()
            self._tegrastats.wait()

    def _follow(self, lines: Any) -> None:
        for line in lines:
            self._latest = parse_tegrastats(line)

    def _sample(self) -> None:
        start, stopping = time.monotonic(), False
        while not stopping:
            stopping = self._stop.wait(_INTERVAL_MS / 1000)
            sample: Dict[str, Any] = {"time_s": round(time.monotonic() - start, 1), **self._latest}
            temperatures, throttles = board.temperatures_celsius(), board.active_throttles()
            if temperatures:
                sample["celsius"] = max(temperatures.values())
            if throttles is not None:
                sample["throttled"] = bool(throttles)
            self._samples.append(sample)

    def report(self) -> Optional[Dict[str, Any]]:
        """Sum up the samples, or return None off a Jetson. What the board does not show is None too, never 0."""
        if not self._samples:
            return None

        def summary(key: str, combine: Any) -> Any:
            values = [sample[key] for sample in self._samples if key in sample]
            return combine(values) if values else None

        return {
            "model": board.model(),
            "power_mode": board.power_mode(),
            **{key: summary(key, statistics.mean) for key in ("cpu_mhz", "gpu_mhz", "gpu_percent", "watts")},
            "peak_celsius": summary("celsius", max),
            "throttled": summary("throttled", any),
            "over_time": self._samples,
        }
