"""These workers are processes on this machine.

The standard library's pool fails every order when one process dies, so here each has a pipe of its own.
"""

import multiprocessing
import os
import signal
import threading
import time
from typing import Any, List, Optional

import psutil

from edge.tools.archive.work import Answer, Order
from edge.tools.archive.workers import Delivery, Work, Workers

_POLL_S = 0.5


class _Process:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, os.getpid()), daemon=True)
        self._process.start()
        far_end.close()

    def answer(self, work: Work, order: Order) -> Optional[Answer]:
        try:
            self._pipe.send((work, order))
            return self._pipe.recv()
        except (EOFError, OSError):
            return None

    def end(self) -> None:
        self._process.terminate()
        self._process.join()


def _serve(pipe: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to handle
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    while True:
        try:
            work, order = pipe.recv()
            pipe.send(work(order))
        except (EOFError, OSError):
            return


def _die_with(parent: int) -> None:
    while psutil.pid_exists(parent) and os.getppid() == parent:
        time.sleep(_POLL_S)
    os._exit(1)


class LocalWorkers(Workers):
    """A process is started when one is needed, and then takes one order after another."""

    share_cores = True

    def __init__(self, count: int) -> None:
        self._count = count
        self._started: List[_Process] = []
        self._idle: List[_Process] = []

    def count(self) -> int:
        return self._count

    def start(self, work: Work, order: Order, deliver: Delivery) -> None:
        if not self._idle:
            self._started.append(_Process())
            self._idle.append(self._started[-1])
        process = self._idle.pop()

        def wait() -> None:
            answer = process.answer(work, order)
            if answer is not None:
                self._idle.append(process)
            deliver(answer)

        threading.Thread(target=wait, daemon=True).start()

    def close(self) -> None:
        for process in self._started:
            process.end()
