"""This module lists the cameras that Linux knows of, and the programs that are using one."""

import os
from pathlib import Path
from typing import List, NamedTuple, Optional

import psutil

from edge.core import board


class Device(NamedTuple):
    """A device is a camera that the system lists."""

    number: int  # as in /dev/video0
    name: str
    port: str  # where it is plugged in
    sensor: Optional[int]  # for a CSI camera, its number in Argus

    @property
    def path(self) -> str:
        return f"/dev/video{self.number}"


def list_devices() -> List[Device]:
    devices: List[Device] = []
    nodes = board.ROOT.glob("sys/class/video4linux/video[0-9]*")
    for node in sorted(nodes, key=lambda node: int(node.name[len("video") :])):
        name = board.read(node / "name")
        # A CSI sensor's own node gives raw Bayer, so its pictures have to come through Argus.
        is_csi = name.startswith("vi-output")
        if is_csi or board.read(node / "index") in ("0", ""):  # a USB camera's second node carries only metadata
            sensor = sum(each.sensor is not None for each in devices) if is_csi else None
            devices.append(Device(int(node.name[len("video") :]), name, str((node / "device").resolve()), sensor))
    return devices


class DeviceFinder:
    """Finds a camera, and then the same one again: plugged back in, it may have another number."""

    def __init__(self, number: Optional[int]) -> None:
        self._number = number
        self._found: Optional[Device] = None
        self._has_namesake = False

    def find(self) -> Optional[Device]:
        devices, known = list_devices(), self._found
        if known:
            same = (d for d in devices if d.name == known.name and (d.port == known.port or not self._has_namesake))
            return next(same, None)
        self._found = found = next((each for each in devices if self._number in (None, each.number)), None)
        self._has_namesake = found is not None and sum(each.name == found.name for each in devices) > 1
        return found


def holders(path: str) -> List[str]:
    """Names the other programs that have the device open."""
    seen, suspects = [], []
    for process in psutil.process_iter(["name"]):
        if process.pid == os.getpid():
            continue
        described = f"{process.info['name']} (process {process.pid})"
        descriptors = f"/proc/{process.pid}/fd"
        try:
            if any(_leads_to(os.path.join(descriptors, name)) == path for name in os.listdir(descriptors)):
                seen.append(described)
        except PermissionError:  # another user's: the usual one is our own service
            if process.info["name"] == "edge-infer":
                suspects.append(f"probably {described}; see `systemctl status railedge`")
        except OSError:
            continue
    return seen or suspects


def _leads_to(link: str) -> Optional[str]:
    try:
        return os.readlink(link)
    except FileNotFoundError:
        return None


def argus_clients() -> List[str]:
    """Names the other programs that use CSI cameras. They go through the daemon, so `holders` cannot tell."""
    clients = []
    for process in psutil.process_iter(["name"]):
        maps = board.read(Path(f"/proc/{process.pid}/maps"))  # empty for another user's, such as our service
        uses_argus = "libgstnvarguscamerasrc" in maps if maps else process.info["name"] == "edge-infer"
        if uses_argus and process.pid != os.getpid():
            clients.append(f"{process.info['name']} (process {process.pid})")
    return clients
