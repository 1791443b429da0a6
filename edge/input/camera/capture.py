"""This module defines the interface of one open connection to a camera."""

import abc
import re
from typing import NamedTuple, Optional

from engines.errors import RailedgeError
from engines.picture import Picture

_USER_INFO = re.compile(r"(?<=://).*@|(?<!\S)[^\s/]+:(?!//|\s).*@")  # with a scheme, or without
_SECRET_FIELD = re.compile(
    r"(pass\w*|pwd|pw|token|key|secret|auth\w*|sig\w*)=(\"[^\"]*\"|'[^']*'|[^&;\s]*)", re.IGNORECASE
)


class CameraError(RailedgeError):
    """A camera cannot be opened, or has stopped."""


class CameraPicture(NamedTuple):
    """This is one picture from a camera, in memory of its own."""

    picture: Picture
    captured: float  # on the clock of time.perf_counter()
    decode_s: float = 0.0
    missed: int = 0  # frames lost on the way since the last picture


class Capture(abc.ABC):
    """A capture is an open camera. One thread opens, reads and closes it."""

    @abc.abstractmethod
    def read(self) -> Optional[CameraPicture]:
        """Returns the next picture, or None if none came soon. Raises CameraError when none will."""

    @abc.abstractmethod
    def close(self) -> None: ...


def without_secrets(text: str) -> str:
    """Hides the credentials of any URL in `text`."""
    return _SECRET_FIELD.sub(r"\1=***", _USER_INFO.sub("***@", text))
