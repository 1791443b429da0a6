"""The driver on cuda-bindings, to run the real stream, buffers and kernel on a GPU that has no PyCUDA."""

import ctypes

import numpy as np
from cuda.bindings import driver as cu
from cuda.bindings import nvrtc

from engines.cuda.driver import Buffer, Driver
from engines.cuda.engine import GpuTrunk
from engines.cuda.kernel import SOURCE


def call(function, *arguments):
    status, *values = function(*arguments)
    if int(status):
        raise RuntimeError(f"{function.__name__}: {status!r}")
    return values[0] if values else None


def has_gpu():
    try:
        call(cu.cuInit, 0)
        return call(cu.cuDeviceGetCount) > 0
    except (RuntimeError, OSError):
        return False


def compile_with_nvrtc(capability):
    program = call(nvrtc.nvrtcCreateProgram, SOURCE.read_bytes(), b"preprocess.cu", 0, [], [])
    call(nvrtc.nvrtcCompileProgram, program, 1, [b"-arch=sm_%d%d" % capability])
    cubin = b" " * call(nvrtc.nvrtcGetCUBINSize, program)
    call(nvrtc.nvrtcGetCUBIN, program, cubin)
    return cubin


class CudaBindingsDriver(Driver):
    def __init__(self):
        call(cu.cuInit, 0)
        self._device = call(cu.cuDeviceGet, 0)
        self.name = call(cu.cuDeviceGetName, 128, self._device).split(b"\0")[0].decode()
        parts = (
            getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_{p}") for p in ("MAJOR", "MINOR")
        )
        self.capability = tuple(call(cu.cuDeviceGetAttribute, part, self._device) for part in parts)
        call(cu.cuCtxPushCurrent, call(cu.cuDevicePrimaryCtxRetain, self._device))
        self._stream = call(cu.cuStreamCreate, 0)
        self.stream = int(self._stream)
        self._frees = {}

    def allocate(self, size, shared):
        if shared:
            host = int(call(cu.cuMemHostAlloc, size, cu.CU_MEMHOSTALLOC_DEVICEMAP))
            array = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(host))
            buffer, free = Buffer(int(call(cu.cuMemHostGetDevicePointer, host, 0)), array), (cu.cuMemFreeHost, host)
        else:
            buffer = Buffer(int(call(cu.cuMemAlloc, size)), np.empty(0, np.uint8))
            free = cu.cuMemFree, buffer.address
        self._frees[buffer.address] = free
        return buffer

    def free(self, buffer):
        call(*self._frees.pop(buffer.address))

    def load_kernel(self, cubin, name):
        image = np.frombuffer(cubin, np.uint8)
        self._kernel = call(cu.cuModuleGetFunction, call(cu.cuModuleLoadData, image.ctypes.data), name.encode())

    def launch(self, grid, block, pointers, job):
        values = [*(np.array([pointer], np.uint64) for pointer in pointers), np.frombuffer(job, np.uint8)]
        addresses = np.array([value.ctypes.data for value in values], np.uint64)
        call(cu.cuLaunchKernel, self._kernel, *grid, *block, 0, self._stream, addresses.ctypes.data, 0)

    def wait(self):
        call(cu.cuStreamSynchronize, self._stream)

    def close(self):
        while self._frees:
            call(*self._frees.popitem()[1])
        call(cu.cuStreamDestroy, self._stream)
        call(cu.cuCtxPopCurrent)
        call(cu.cuDevicePrimaryCtxRelease, self._device)


class CopyingTrunk(GpuTrunk):
    """Its features are its input, so that a test can see what the kernel wrote."""

    def __init__(self, spec, driver):
        self.features, self._stream = spec.depth * spec.height * spec.width, driver.stream

    def enqueue(self, tiles, input_address, features_address, map_address):
        call(cu.cuMemcpyAsync, features_address, input_address, tiles * self.features * 4, self._stream)

    def close(self):
        pass
