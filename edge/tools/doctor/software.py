"""This module checks what is installed. It imports little, so that it runs when a library is broken."""

import importlib
import platform
import re
import sys
from typing import Iterator, Optional, Tuple

from edge.core import board
from edge.input.gstreamer import library
from edge.tools.doctor.check import FAIL, OK, WARN, Check
from engines.errors import brief
from engines.tensorrt.versions import is_supported

REINSTALL = "Run scripts/install-jetson again, and start railedge's commands from /usr/local/bin."
_JETPACK = "Install JetPack's libraries: sudo apt install nvidia-jetpack"
_ELEMENTS = ("appsink", "videoconvert", "uridecodebin", "v4l2src", "rtspsrc", "jpegdec", "h264parse")
_NVIDIA_ELEMENTS = ("nvarguscamerasrc", "nvvidconv", "nvv4l2decoder")


def _version(module: str) -> Tuple[Optional[str], str]:
    """Return a module's version, or None if it does not load, and a text that says either."""
    try:
        loaded = importlib.import_module(module)
    except Exception as error:  # a broken native library can raise anything
        return None, f"does not load ({brief(error)})"
    version = getattr(loaded, "__version__", None) or getattr(loaded, "VERSION_TEXT", "present")
    return version, version


def check_system() -> Iterator[Check]:
    release = board.l4t_release()
    machine = board.model() if board.is_jetson() else f"{platform.system()} {platform.machine()}, not a Jetson"
    detail = (
        f"{machine}, " + ("L4T {}.{}, ".format(*release) if release else "") + f"Python {platform.python_version()}"
    )
    if release and release < (32, 7):
        yield Check("system", FAIL, detail, "Flash JetPack 4.6.1 or later: older ones lack TensorRT 8.2.")
    else:
        yield Check("system", OK, detail)


def check_libraries() -> Iterator[Check]:
    jetson = board.is_jetson()
    reinstall = REINSTALL if jetson else "Install railedge again, in a new virtual environment."
    wanted = [("numpy", FAIL, reinstall), ("cv2", FAIL, reinstall), ("PIL", FAIL, reinstall)]
    wanted.append(("onnxruntime", WARN if jetson else FAIL, reinstall))
    if jetson:
        wanted += [("tensorrt", FAIL, f"{_JETPACK}. {REINSTALL}"), ("pycuda", FAIL, REINSTALL)]
    for module, status, fix in wanted:
        version, detail = _version(module)
        if version is None:
            yield Check(module, status, detail, fix)
        elif module == "numpy" and version == "1.19.5" and jetson:
            yield Check(module, WARN, f"{version} can crash on a Nano", "pip install numpy==1.19.4")
        elif module == "tensorrt" and not is_supported(version):
            yield Check(module, FAIL, f"{version} is not 8.2 to 10", "Flash JetPack 4.6.1 or later.")
        else:
            yield Check(module, OK, version)


def check_gstreamer() -> Iterator[Check]:
    loaded, jetson = library.load(), board.is_jetson()
    if loaded is None:
        if jetson:
            yield Check("gstreamer", FAIL, f"{sys.executable} has no bindings", f"{library.INSTALL}. {REINSTALL}")
        else:
            yield Check("gstreamer", OK, "absent, so cameras go through OpenCV")
        return
    missing = [name for name in _ELEMENTS if not library.has_element(name)]
    missing_nvidia = [name for name in _NVIDIA_ELEMENTS if jetson and not library.has_element(name)]
    if missing:
        yield Check("gstreamer", FAIL if jetson else WARN, "lacks " + ", ".join(missing), library.INSTALL)
    elif missing_nvidia:
        fix = "sudo apt install nvidia-l4t-gstreamer, then delete ~/.cache/gstreamer-1.0"
        yield Check("gstreamer", WARN, "lacks " + ", ".join(missing_nvidia), fix)
    else:
        yield Check("gstreamer", OK, loaded.Gst.version_string())


def check_compilers() -> Iterator[Check]:
    from edge.model.forest.compiler import find_compiler
    from engines.cuda.kernel import find_nvcc

    compiler = find_compiler()
    version = board.output_of(*compiler, "--version").splitlines()[:1] if compiler else []
    if version:
        yield Check("compiler", OK, version[0])
    else:
        yield Check("compiler", WARN, "none works, so the forest runs in numpy", "Install gcc or clang.")
    if board.is_jetson():
        nvcc = find_nvcc()
        release = re.search(r"release [\d.]+", board.output_of(nvcc, "--version")) if nvcc else None
        yield Check("nvcc", OK, release.group()) if release else Check("nvcc", FAIL, "missing", _JETPACK)
