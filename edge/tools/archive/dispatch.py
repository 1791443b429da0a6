"""This module hands orders to the workers, again if a worker dies, and sends idle ones to share the long videos."""

import collections
import contextlib
import logging
import math
import os
import queue
import shutil
from typing import Callable, Dict, Iterator, Optional, Sequence, Tuple

from edge.tools.archive.blocks import Exchange
from edge.tools.archive.work import Answer, Order, judge_ahead, make_survey
from edge.tools.archive.workers import Workers

log = logging.getLogger(__name__)

_TRIES, _POLL_S, _PARTING_S = 3, 0.5, 10.0
_PARTNER = -1  # in place of an order's number


class Dispatcher:
    """Gives out the largest recordings first, so that the last to finish are short."""

    def __init__(self, orders: Sequence[Order], workers: Workers, most_on_one: int) -> None:
        self._orders, self._workers, self._most_on_one = orders, workers, most_on_one
        self._waiting = collections.deque(sorted(range(len(orders)), key=lambda n: -orders[n].recording.size))
        self._bytes_left = sum(order.recording.size for order in orders)
        self._running: Dict[int, Order] = {}
        self._tries: Dict[int, int] = collections.Counter()
        self._partners_sent: Dict[int, int] = collections.Counter()
        self._answers: queue.Queue[Tuple[int, Optional[Answer]]] = queue.Queue()
        self._busy = 0
        self._has_said_alone = False

    def answers(self, while_waiting: Callable[[], None]) -> Iterator[Tuple[int, Answer]]:
        """Yields each order's number with its answer, as they come."""
        while self._waiting or self._running:
            self._hand_out()
            try:
                number, answer = self._answers.get(timeout=_POLL_S)
            except queue.Empty:
                while_waiting()
                continue
            self._busy -= 1
            if number == _PARTNER:
                continue
            order = self._running.pop(number)
            if order.exchange:
                shutil.rmtree(str(order.exchange.folder), ignore_errors=True)
            if answer is None and self._tries[number] < _TRIES:
                log.warning("A worker died on %s, which is begun again.", order.recording.name)
                self._waiting.appendleft(number)
                continue
            self._bytes_left -= order.recording.size
            self._hand_out()
            cause = f"{order.recording.path}: {_TRIES} workers died on it. Try it with edge-infer."
            yield number, answer or Answer([cause])
        with contextlib.suppress(queue.Empty):  # a partner that outlived the command would leave its files behind
            for _ in range(self._busy):
                self._answers.get(timeout=_PARTING_S)

    def _hand_out(self) -> None:
        count = self._workers.count()
        if not count and not self._has_said_alone:
            log.warning("The cluster has no workers. Waiting for one.")
        self._has_said_alone = not count
        while self._busy < count:
            if self._waiting:
                number = self._waiting.popleft()
                self._running[number] = order = self._prepared(self._orders[number], count)
                self._tries[number] += 1
                self._start(number, order)
                continue
            shared = [number for number, order in self._running.items() if order.exchange]
            shared = [number for number in shared if 1 + self._partners_sent[number] < self._most_on_one]
            if not shared:
                return
            longest = max(shared, key=lambda n: self._orders[n].recording.size / (1 + self._partners_sent[n]))
            self._partners_sent[longest] += 1
            self._start(_PARTNER, self._running[longest])

    def _start(self, number: int, order: Order) -> None:
        self._busy += 1
        work = judge_ahead if number == _PARTNER else make_survey
        self._workers.start(work, order, lambda answer: self._answers.put((number, answer)))

    def _prepared(self, order: Order, workers: int) -> Order:
        recording = order.recording
        if self._workers.share_cores:  # its share of the cores is its share of all that is left
            return order._replace(threads=math.ceil(workers * recording.size / max(self._bytes_left, 1)) or 1)
        if self._most_on_one > 1 and recording.is_video:
            exchange = Exchange(order.scratch / os.urandom(8).hex(), os.urandom(32), recording.files)
            with contextlib.suppress(OSError):
                exchange.folder.mkdir()
                return order._replace(exchange=exchange)
        return order
