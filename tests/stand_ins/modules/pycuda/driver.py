"""The part of pycuda.driver that railedge uses. A "cubin" is the kernel's own source, built for the host."""

import atexit
import ctypes
import struct
import time

import numpy as np

from tests.stand_ins import gpu

_pushed = []
atexit.register(lambda: gpu.check(not _pushed, "a context is still pushed at exit"))


class Error(Exception):
    pass


class event_flags:
    BLOCKING_SYNC, DISABLE_TIMING = 1, 2


class host_alloc_flags:
    DEVICEMAP = 2


def init():
    if gpu.fault("no-device"):
        raise Error("cuInit failed: no CUDA-capable device is detected")
    Device.initialised = True


class Device:
    initialised = False

    def __init__(self, number):
        gpu.check(self.initialised and number == 0, "Device before init")

    def name(self):
        return gpu.board()[0]

    def compute_capability(self):
        return gpu.board()[1]

    def retain_primary_context(self):
        return Context()


class Context:
    def push(self):
        gpu.local.depth = getattr(gpu.local, "depth", 0) + 1
        _pushed.append(self)

    def pop(self):
        gpu.in_context("pop")
        gpu.local.depth -= 1
        _pushed.remove(self)


class Stream:
    def __init__(self):
        gpu.in_context("Stream")
        self.handle = id(self)
        gpu.streams[self.handle] = []


class Event:
    def __init__(self, flags=0):
        gpu.in_context("Event")
        self._stream = None

    def record(self, stream):
        gpu.in_context("record")
        self._stream = stream.handle

    def synchronize(self):
        gpu.in_context("synchronize")
        gpu.check(self._stream, "waiting for an event that was not recorded")
        if gpu.fault("hang"):
            time.sleep(1)
        gpu.drain(self._stream)
        self._stream = None
        if gpu.fault("launch-failure"):
            raise Error("cuEventSynchronize failed: unspecified launch failure")


class DeviceAllocation:
    def __init__(self, size):
        self._address = gpu.allocate(size)

    def __int__(self):
        return self._address

    def free(self):
        gpu.free(self._address)


class PagelockedHostAllocation:
    def __init__(self, size, flags):
        self._address, self._flags = gpu.allocate(size), flags
        self._memory = gpu.memory(self._address)
        self.__array_interface__ = self._memory.__array_interface__

    def get_device_pointer(self):
        gpu.in_context("get_device_pointer")
        gpu.check(self._flags & host_alloc_flags.DEVICEMAP, "the device pointer of memory that is not mapped")
        return self._address

    def free(self):
        gpu.free(self._address)


def mem_alloc(size):
    return DeviceAllocation(size)


def pagelocked_empty(shape, dtype, order="C", mem_flags=0):
    gpu.check(dtype == np.uint8 and len(shape) == 1, "this stand-in allocates only bytes")
    return np.asarray(PagelockedHostAllocation(shape[0], mem_flags))


class Function:
    def __init__(self, library):
        self._library, self._format = library, None

    def prepare(self, arg_types):
        self._format = "".join(arg_types)

    def prepared_async_call(self, grid, block, stream, *arguments):
        gpu.in_context("launch")
        gpu.check(all(type(n) is int and n > 0 for n in grid + block) and np.prod(block) <= 1024, "a wrong grid")
        packed = struct.pack(self._format, *arguments)
        addresses, job = struct.unpack("3P", packed[:24]), packed[24:]
        gpu.check(len(job) == self._library.job_size(), "the job's size differs from the kernel's")
        shape = (ctypes.c_int * 6)(*grid, *block)

        def run():
            self._library.launch(shape, *(ctypes.c_void_p(gpu.memory(each).ctypes.data) for each in addresses), job)

        gpu.enqueue(stream.handle, run)


class Module:
    def __init__(self, library):
        self._library = library

    def get_function(self, name):
        gpu.check(hasattr(self._library, name), f"no kernel named {name}")
        return Function(self._library)


def module_from_buffer(buffer):
    gpu.in_context("module_from_buffer")
    if not buffer.endswith("sm_{}{}".format(*gpu.board()[1]).encode()):
        raise Error("cuModuleLoadDataEx failed: no kernel image is available for execution on the device")
    return Module(gpu.load_library(buffer))
