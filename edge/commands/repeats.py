"""argparse lets a second value of an option silently replace the first. Here it is kept, or else a usage error."""

import argparse
from typing import Any, List, Set

_ALL_VALUES = "_all_values"


class _StoreEach(argparse._StoreAction):
    """Stores the first value as usual, and keeps all of them for `values_of`."""

    may_repeat = True

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, option_string: Any = None
    ) -> None:
        given = vars(namespace).setdefault(_ALL_VALUES, {}).setdefault(self.dest, [])
        if given and not self.may_repeat:  # the values are not shown, since one may hold a password
            parser.error(f"{self.option_strings[-1]} is given more than once. Keep one")
        given.append(values)
        setattr(namespace, self.dest, given[0])


class _StoreOnce(_StoreEach):
    may_repeat = False


def allow_repeats(parser: argparse.ArgumentParser, *names: str) -> None:
    """Lets those options be given several times. The command has to read them with `values_of`."""
    for action in parser._actions:
        if action.dest in names:
            action.__class__ = _StoreEach


def refuse_repeats(parser: argparse.ArgumentParser) -> None:
    """Makes each other option that holds one value refuse a second. Call it once all the options are added."""
    for action in parser._actions:
        if type(action) is argparse._StoreAction and action.option_strings:
            action.__class__ = _StoreOnce


def values_of(arguments: argparse.Namespace, name: str) -> List[Any]:
    """Returns each value that an option was given, in order."""
    return getattr(arguments, _ALL_VALUES, {}).get(name, [])


def given_names(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> Set[str]:
    """Returns the names of the arguments that were typed, even with their default value."""
    return {
        name
        for name, value in vars(arguments).items()
        if values_of(arguments, name) or value not in (parser.get_default(name), [])
    }
