"""This module defines the failures that a user can put right. Anything else that is raised is a bug."""


class RailedgeError(Exception):
    """The user can put this failure right. Its text is one line that gives the cause and then the remedy."""


class UsageError(RailedgeError):
    """An option has a wrong value, or does not go with another. A command exits with 2."""


class EngineError(RailedgeError):
    """An engine could not be built, loaded or run."""


class UnsupportedPrecisionError(EngineError):
    """This GPU lacks the precision. That is no fault: the next one is used without a word."""


def brief(error: BaseException) -> str:
    """Return another library's error as text that can be quoted inside one line."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())[:300].rstrip(".")
