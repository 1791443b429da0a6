"""A strict GPU in host memory, behind the stand-ins for PyCUDA and TensorRT.

Work on a stream runs only when something waits for it, so a missing wait gives wrong results.
STAND_IN_BOARD is `GPU:TENSORRT_VERSION`; STAND_IN_FAULTS lists faults to inject.
"""

import ctypes
import os
import subprocess
import tempfile
import threading
from pathlib import Path

import numpy as np

GPUS = {"nano": ("NVIDIA Tegra X1", (5, 3)), "orin": ("Orin", (8, 7))}
_HOST_BUILD = """
#include <math.h>
#define __global__
#define __device__
static struct { unsigned x, y, z; } blockIdx, blockDim, threadIdx;
#include "%s"
extern "C" int job_size() { return sizeof(Job); }
extern "C" void launch(int *shape, unsigned char *frame, float *input, unsigned char *tiles, Job *job) {
    blockDim.x = shape[3], blockDim.y = shape[4];
    for (blockIdx.z = 0; blockIdx.z < shape[2]; blockIdx.z++)
    for (blockIdx.y = 0; blockIdx.y < shape[1]; blockIdx.y++)
    for (blockIdx.x = 0; blockIdx.x < shape[0]; blockIdx.x++)
    for (threadIdx.y = 0; threadIdx.y < blockDim.y; threadIdx.y++)
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) preprocess(frame, input, tiles, *job);
}
"""
_GUARD = 256

local = threading.local()
allocations = {}
streams = {}
calls = []
violations = []


def check(condition, what):
    """Recorded as well as raised, since the product may take the error for a fault of the GPU's and carry on."""
    if not condition:
        violations.append(what)
        os.write(2, f"MISUSE: {what}\n".encode())
        raise AssertionError(what)


def board():
    gpu, version = os.environ.get("STAND_IN_BOARD", "nano:8.2.1.9").split(":")
    return (*GPUS[gpu], version)


def fault(name):
    return name in os.environ.get("STAND_IN_FAULTS", "").split(",")


def in_context(call):
    calls.append((call, threading.get_ident()))
    check(getattr(local, "depth", 0) > 0, f"{call} on a thread without the context")


def allocate(size):
    in_context("allocate")
    check(type(size) is int and size > 0, f"an allocation of {size!r} bytes")
    block = np.full(size + 2 * _GUARD, 0x7F, np.uint8)
    allocations[block.ctypes.data + _GUARD] = block
    return block.ctypes.data + _GUARD


def free(address):
    in_context("free")
    check(not any(streams.values()), "memory freed while the stream has work")
    block = allocations.pop(address)
    check((block[:_GUARD] == 0x7F).all() and (block[-_GUARD:] == 0x7F).all(), "a write past the end of a buffer")


def memory(address, size=None):
    check(type(address) is int and address in allocations, f"{address!r} is not a live allocation")
    view = allocations[address][_GUARD:-_GUARD]
    check(size is None or size <= view.size, f"{size} bytes wanted of a buffer of {view.size}")
    return view[:size]


def enqueue(stream, work):
    check(type(stream) is int and stream in streams, f"{stream!r} is not a stream's handle")
    streams[stream].append(work)


def drain(stream):
    while streams[stream]:
        streams[stream].pop(0)()


def build_for_host(source, output):
    command = ["g++", "-x", "c++", "-O2", "-shared", "-fPIC", "-o", str(output), "-"]
    subprocess.run(command, input=(_HOST_BUILD % source).encode(), check=True)


def load_library(image):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.so").write_bytes(image)
        return ctypes.CDLL(os.path.join(folder, "kernel.so"))
