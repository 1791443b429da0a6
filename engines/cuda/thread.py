"""One thread owns the CUDA context, and does the GPU work of all the others."""

import queue
import threading
from concurrent.futures import Future, TimeoutError
from typing import Any, Callable, Optional, Tuple, TypeVar

from engines.errors import EngineError, brief

Answer = TypeVar("Answer")


class CudaThread:
    """This thread runs jobs in turn. Any thread may submit them, and a job's error comes back as an EngineError."""

    def __init__(self) -> None:
        self._jobs: queue.Queue[Optional[Tuple[Callable[[], Any], Future[Any]]]] = queue.Queue()
        # A daemon, unlike an executor's thread: a hung GPU or a long build must not stop the process from exiting.
        self._thread = threading.Thread(target=self._serve, name="cuda", daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], Answer]) -> "Future[Answer]":
        future: Future[Answer] = Future()
        self._jobs.put((job, future))
        return future

    def call(self, job: Callable[[], Answer], timeout_s: float) -> Answer:
        try:
            return self.submit(job).result(timeout_s)
        except TimeoutError:
            raise EngineError(f"the GPU did not answer within {timeout_s:.0f} s") from None

    def stop(self, timeout_s: float) -> None:
        self._jobs.put(None)
        self._thread.join(timeout_s)

    def _serve(self) -> None:
        for job, future in iter(self._jobs.get, None):
            try:
                future.set_result(job())
            except Exception as error:  # each driver has its own kinds
                # Only the text crosses over: a traceback would keep GPU objects alive past their context.
                future.set_exception((type(error) if isinstance(error, EngineError) else EngineError)(brief(error)))
