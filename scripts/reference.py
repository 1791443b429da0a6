"""Writes docs/reference.md from the commands' parsers and from the docstrings of the package railedge."""

import argparse
import ast
import importlib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import railedge

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference.md"
_INTRODUCTION = """# Reference

This page lists every option of every command, and the Python API. It is generated from the code: to change it, edit the
help text or the docstring, and run `python scripts/reference.py`.

Every command also takes `--help` and `--version`. It exits with 0 when all went well, with 1 when something failed or
was left out, and with 2 for a wrong option."""
_ONLY_THESE_METHODS = {"Inspector": ("inspect",), "Verdict": ()}  # their others are the pipeline's, and may change
_LONGEST_CALL = 4  # parameters; more go into a table


class _Built(Exception):
    """Ends a command as soon as its parser is whole."""


def parsers() -> dict[str, argparse.ArgumentParser]:
    """Return the parser of each command that setup.py installs."""

    def stop(parser: argparse.ArgumentParser, *_: object) -> None:
        raise _Built(parser)

    found = {}
    for name, module in re.findall(r'"([\w-]+) = ([\w.]+):main"', (ROOT / "setup.py").read_text("utf-8")):
        main = importlib.import_module(module).main
        try:
            with mock.patch.multiple(argparse.ArgumentParser, parse_args=stop, parse_known_args=stop):
                main([])
        except _Built as built:
            found[name] = built.args[0]
    return found


def _text(text: str) -> str:
    """Keep Markdown from reading a help text's signs as markup, and set options as code."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    parts[::2] = (re.sub(r"(?<![\w-])--[a-z][\w-]*", r"`\g<0>`", re.sub(r"[<*]", r"\\\g<0>", p)) for p in parts[::2])
    return "".join(parts)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (head, *rows))
    return "\n".join([next(lines), "|" + "---|" * len(head), *lines])


def _typed(action: argparse.Action) -> str:
    """Return an option as it is typed, such as `--roi X,Y,W,H`."""
    value = str(action.metavar or "|".join(map(str, action.choices or ())) or action.dest.upper())
    forms: dict[object, str] = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
    return " ".join(filter(None, [", ".join(action.option_strings), forms.get(action.nargs, value)]))


def _meaning(action: argparse.Action) -> str:
    choices = ", ".join(map(str, action.choices or ()))
    meaning = (action.help or "") % {**vars(action), "choices": choices}
    is_unsaid = action.metavar and not all(str(each) in meaning for each in action.choices or ())
    return _text(meaning + (f" It is one of {choices}." if is_unsaid else ""))


def _command(name: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    actions = [each for each in parser._actions if each.dest not in ("help", "version")]
    needed = [_typed(each) for each in sorted(actions, key=lambda a: bool(a.option_strings)) if _is_main(each)]
    yield f"## {name}"
    yield _text(parser.description or "")
    yield f"```text\n{' '.join([name, *needed])} [OPTION...]\n```"
    positional, plain, *named = parser._action_groups
    groups = [("option", None, positional._group_actions + plain._group_actions)]
    groups += [(each.title or "", each.description, each._group_actions) for each in named]
    for title, description, members in groups:
        rows = [(f"`{_typed(each)}`", _meaning(each)) for each in members if each in actions]
        if rows:
            yield _table((_text(title[:1].upper() + title[1:]), "Meaning"), rows)
            yield _text(description or "")
    if parser.epilog:
        yield _text(parser.epilog)


def _is_main(action: argparse.Action) -> bool:
    return action.required or not action.option_strings


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


def _call(name: str, function: Callable[..., Any]) -> str:
    shown = [str(each.replace(annotation=each.empty)) for each in _parameters(function)]
    return f"`{name}({', '.join(shown if len(shown) <= _LONGEST_CALL else [*shown[:2], '…'])})`"


def _source_tree(thing: Any) -> Any:
    return ast.parse(inspect.getsource(thing)).body[0]


def _function(name: str, function: Callable[..., Any]) -> Iterator[str]:
    yield _call(f"railedge.{name}", function)
    yield inspect.getdoc(function) or ""
    types = {each.arg: each.annotation for each in ast.walk(_source_tree(function).args) if isinstance(each, ast.arg)}
    rows = [
        (f"`{each.name}`", _type(types[each.name]), "" if each.default is each.empty else f"`{each.default!r}`")
        for each in _parameters(function)
    ]
    if len(rows) > _LONGEST_CALL:
        yield _table(("Parameter", "Type", "Default"), rows)


def _type(annotation: Any) -> str:
    return f"`{ast.unparse(annotation)}`".replace("'", "")


def _class(name: str, kind: type) -> Iterator[str]:
    if name == "Inspector":  # the others come from railedge, or take nothing
        yield _call(f"railedge.{name}", kind.__init__)  # type: ignore[misc]
    yield inspect.getdoc(kind) or ""
    lines, fields, methods = inspect.getsource(kind).splitlines(), [], []
    for node in _source_tree(kind).body:
        if isinstance(node, ast.AnnAssign | ast.Assign):
            target, comment = (
                node.target if isinstance(node, ast.AnnAssign) else node.targets[0],
                lines[node.lineno - 1],
            )
            kind_of = _type(node.annotation) if isinstance(node, ast.AnnAssign) else ""
            fields.append((f"`{ast.unparse(target)}`", kind_of, _text(comment.partition("  # ")[2])))
        elif isinstance(node, ast.FunctionDef) and not node.name.startswith("_") and ast.get_docstring(node):
            if node.name not in _ONLY_THESE_METHODS.get(name, [node.name]):
                continue
            member = getattr(kind, node.name)
            shown = _call(node.name, member) if callable(member) else f"`{node.name}`"
            methods.append((shown, _text(ast.get_docstring(node) or "")))
    if fields:
        yield _table(("Field", "Type", "Note"), fields)
    if methods:
        yield _table(("Method or property", "Meaning"), methods)


def _api() -> Iterator[str]:
    yield "## Python API"
    yield "[Python](python.md) has examples. `railedge.__version__` is the version, as text."
    public = {name: getattr(railedge, name) for name in railedge.__all__ if not name.startswith("_")}
    for name, thing in sorted(public.items(), key=lambda pair: (inspect.isclass(pair[1]), pair[0])):
        yield f"### {name}" if inspect.isclass(thing) else f"### {name}()"
        yield from (_class if inspect.isclass(thing) else _function)(name, thing)


def page() -> str:
    commands = parsers()
    contents = _table(("Command", "Job"), ((f"[{n}](#{n})", _text(p.description or "")) for n, p in commands.items()))
    sections = (part for name, parser in commands.items() for part in _command(name, parser))
    return "\n\n".join(filter(None, [_INTRODUCTION, contents, *sections, *_api()])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
