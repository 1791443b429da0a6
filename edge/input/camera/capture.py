"""The interface of one open connection to a camera."""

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
    pass


class Shot(NamedTuple):
    picture: Picture
    captured: float  # on the clock of time.perf_counter()
    decode_s: float = 0.0
    missed: int = 0  # frames lost on the way since the last shot


class Capture(abc.ABC):
    """One thread opens, reads and closes it."""

    @abc.abstractmethod
    def read(self) -> Optional[Shot]:
        """The next picture, or None if none came soon. Raises CameraError when none will."""

    @abc.abstractmethod
    def close(self) -> None: ...


def without_secrets(text: str) -> str:
    """Hide the credentials of any URL in `text`."""
    return _SECRET_FIELD.sub(r"\1=***", _USER_INFO.sub("***@", text))
