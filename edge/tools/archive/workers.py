"""This module defines the interface to the workers, wherever they run."""

import abc
from typing import Callable, Optional

from edge.tools.archive.work import Answer, Order

Work = Callable[[Order], Answer]
Delivery = Callable[[Optional[Answer]], None]


class Workers(abc.ABC):
    """Workers carry out orders. Close them after use, which ends what they are doing."""

    share_cores: bool  # they run on one machine, where threads split a recording more cheaply than partners do

    @abc.abstractmethod
    def count(self) -> int:
        """Returns how many orders can run at once just now."""

    @abc.abstractmethod
    def start(self, work: Work, order: Order, deliver: Delivery) -> None:
        """Calls `deliver` later, from any thread, with the answer, or with None if the worker died."""

    @abc.abstractmethod
    def close(self) -> None: ...
