"""These workers belong to a Dask cluster, which is running already."""

import contextlib
import logging
import time
import uuid
from typing import Any, Iterator, Set

from edge.tools.archive.work import Answer, Order
from edge.tools.archive.workers import Delivery, Work, Workers
from engines.errors import RailedgeError, brief

_CONNECT_S, _COUNT_EVERY_S = 5, 1.0


class ClusterWorkers(Workers):
    """Each thread of each Dask worker takes one order at a time. Workers may come and go."""

    share_cores = False

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise RailedgeError(
                "--scheduler needs Dask. In the railedge folder, run: pip install '.[archive]'"
            ) from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures reach us as exceptions
        self._address, self._count, self._counted_at = address, 0, -_COUNT_EVERY_S
        self._futures: Set[Any] = set()  # Dask cancels a future that nobody holds
        with self._reaching():
            self._client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)

    def count(self) -> int:
        if time.monotonic() - self._counted_at >= _COUNT_EVERY_S:
            with self._reaching():
                self._count, self._counted_at = sum(self._client.nthreads().values()), time.monotonic()
        return self._count

    def start(self, work: Work, order: Order, deliver: Delivery) -> None:
        from distributed import KilledWorker

        def collect(future: Any) -> None:
            self._futures.discard(future)
            try:
                answer = future.result()
            except KilledWorker:  # Dask has tried it on several
                answer = Answer([f"{order.recording.path}: each worker that took it died. Try it with edge-infer."])
            except Exception as error:  # such as that of a worker without railedge
                cause = f"the cluster failed ({type(error).__name__}: {brief(error)})"
                remedy = "Check that it runs, with this railedge on each worker"
                answer = Answer([f"{order.recording.path}: {cause}. {remedy}."])
            deliver(answer)

        with self._reaching():
            # Inside a function, so that Dask does not take the order's tuples apart.
            future = self._client.submit(lambda: work(order), key=f"{work.__name__}-{uuid.uuid4()}")
        self._futures.add(future)
        future.add_done_callback(collect)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask's errors share no narrower base
            raise RailedgeError(
                f"Cannot reach the Dask scheduler at {self._address} ({brief(error)}). Check that it runs. "
                "The same command goes on where this one stopped."
            ) from error

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.close(timeout=_CONNECT_S)
