"""This module brings the results of several streams to the one thread that runs an inspection."""

import contextlib
import queue
import threading
from typing import Callable, Dict, Generator, List, Sequence, Union

from edge.core.result import Result

Batches = Generator[List[Result], None, None]
_POLL_S = 0.1
_WAITING = 4


class Following(threading.Event):
    """This event counts as set once the caller's is. Setting it leaves the caller's as it was."""

    def __init__(self, callers: threading.Event) -> None:
        super().__init__()
        self._callers = callers

    def is_set(self) -> bool:
        return super().is_set() or self._callers.is_set()


def in_turn(streams: Sequence[Batches]) -> Batches:
    """Merges recordings so that they keep abreast: by UTC where all have it, or else by the time that has played."""
    with contextlib.ExitStack() as opened:
        heads = {
            number: next(opened.enter_context(contextlib.closing(each)), []) for number, each in enumerate(streams)
        }
        played: Dict[int, float] = dict.fromkeys(heads, 0.0)
        while True:
            heads = {number: batch for number, batch in heads.items() if batch}
            if not heads:
                return
            utcs = {number: batch[0].geotag.utc or 0.0 for number, batch in heads.items()}
            times = utcs if all(utcs.values()) else played
            number = min(heads, key=times.__getitem__)
            batch = heads[number]
            yield batch
            heads[number] = next(streams[number], [])
            played[number] += _seconds([*batch, *heads[number][:1]])


def _seconds(results: Sequence[Result]) -> float:
    """A photo, or the step from one file to the next, counts as a second."""
    pairs = [(first.frame, second.frame) for first, second in zip(results, results[1:])]
    return sum((b.time_s or 0.0) - (a.time_s or 0.0) if a.source == b.source else 1.0 for a, b in pairs)


def as_they_come(streams: Sequence[Batches], stop: Callable[[], None]) -> Batches:
    """Merges cameras, none of which may wait for another. `stop` has to end them all. An error in one ends all."""
    arrived: queue.Queue[Union[List[Result], BaseException, None]] = queue.Queue(_WAITING * len(streams))

    def pass_on(batches: Batches) -> None:
        try:
            with contextlib.closing(batches):
                for batch in batches:
                    arrived.put(batch)
        except BaseException as error:  # raised again in the inspection's thread
            arrived.put(error)
        arrived.put(None)

    for batches in streams:
        threading.Thread(target=pass_on, args=(batches,), daemon=True).start()
    running = len(streams)
    try:
        while running:
            try:
                item = arrived.get(timeout=_POLL_S)  # Windows delivers Ctrl-C only between waits
            except queue.Empty:
                continue
            if isinstance(item, BaseException):
                raise item
            if item is None:
                running -= 1
            else:
                yield item
    finally:
        stop()
        while running:
            running -= arrived.get() is None
