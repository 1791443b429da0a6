"""A Jetson's files and programs in a folder, and the environment in which a command finds them."""

import os
import sys

from tests.helpers import ROOT, program

MODULES = ROOT / "tests" / "stand_ins" / "modules"
BOARDS = ["nano:8.2.1.9", "orin:8.5.2.2", "orin:8.6.2", "orin:10.3.0"]
NANO_STATS = (
    "RAM 330/3964MB CPU [12%@1479,3%@1479,off,off] GR3D_FREQ 9%@921 CPU@23C POM_5V_IN 4500/933 POM_5V_GPU 40/40"
)
_FILES = {
    "etc/nv_tegra_release": "# R32 (release), REVISION: 7.1, GCID: 1, BOARD: t210ref",
    "proc/device-tree/model": "NVIDIA Jetson Nano Developer Kit\0",
    "sys/devices/virtual/thermal/thermal_zone1/type": "CPU-therm",
    "sys/devices/virtual/thermal/thermal_zone1/temp": "61500",
    "sys/devices/virtual/thermal/thermal_zone4/type": "PMIC-Die",
    "sys/devices/virtual/thermal/thermal_zone4/temp": "100000",
    "sys/devices/virtual/thermal/cooling_device0/type": "pwm-fan",
    "sys/devices/virtual/thermal/cooling_device0/cur_state": "2",
    "sys/devices/virtual/thermal/cooling_device1/type": "gpu-balanced",
    "sys/devices/virtual/thermal/cooling_device1/cur_state": "0",
    "sys/devices/virtual/thermal/cooling_device2/type": "gpu_scaling",
    "sys/devices/virtual/thermal/cooling_device2/cur_state": "2",
}
_NVCC = f"""\
if [ "$1" = --version ]; then echo "Cuda compilation tools, release 10.2, V10.2.300"; exit; fi
[ "$1 $3" = "--cubin -o" ] || exit 1
export PYTHONPATH='{ROOT}'
'{sys.executable}' -c 'import sys; from tests.stand_ins import gpu; gpu.build_for_host(*sys.argv[1:])' "$5" "$4"
printf %s "$2" >>"$4"
"""


class Jetson:
    def __init__(self, root, board=BOARDS[0]):
        program("g++")
        self.root = root
        for name, text in _FILES.items():
            self.write(name, text)
        self.script("nvcc", _NVCC)
        self.script("nvpmodel", "echo 'NV Power Mode: MAXN'; echo 0")
        self.script("tegrastats", f"echo '{NANO_STATS}'; exec sleep 60")
        self.env = {
            "STAND_IN_BOARD": board,
            "STAND_IN_ROOT": str(root),
            "RAILEDGE_CACHE": str(root / "cache"),
            "PYTHONPATH": os.pathsep.join([str(MODULES), str(ROOT)]),
            "PATH": os.pathsep.join([str(root / "bin"), os.environ["PATH"]]),
        }

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def script(self, name, body):
        self.write(f"bin/{name}", f"#!/bin/sh\n{body}\n")
        (self.root / "bin" / name).chmod(0o755)

    def with_faults(self, faults):
        return {**self.env, "STAND_IN_FAULTS": faults}
