"""edge-doctor"""

import argparse
import json
import logging
import re
from pathlib import Path
from typing import Any, Callable, Dict, Iterable, Iterator, List, Optional, Sequence

from edge.commands import options
from edge.commands.shell import DONE, FAILED, run_command
from edge.core.terminal import printable
from edge.tools.doctor import hardware, software
from edge.tools.doctor.check import FAIL, OK, Check
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)

_SELF_TEST_FILE = "railedge-self-test.json"
_URL_OR_PATH = re.compile(r"\w+://\S+|(?<![\w.~])(?:[A-Za-z]:\\|/(?!dev/|usr/|opt/))\S+")


def main(argv: Optional[Sequence[str]] = None) -> int:
    parser = argparse.ArgumentParser("edge-doctor", description="Check this machine, and say how to fix it.")
    parser.add_argument("--build-engine", action="store_true", help="only build and gate the engine, ahead of time")
    parser.add_argument(
        "--self-test",
        nargs="?",
        const=_SELF_TEST_FILE,
        metavar="FILE",
        help=f"also compare every engine with the reference, and write a file to send us (default: {_SELF_TEST_FILE})",
    )
    parser.add_argument("--positions", metavar="FILE", help="only read a position file, and say what it holds")
    options.add_camera_options(parser)
    options.add_model_options(parser)
    return run_command(parser, _doctor, argv)


def _doctor(arguments: argparse.Namespace) -> int:
    if arguments.positions:
        from edge.tools.doctor.positions import describe_positions, positions_text

        found = describe_positions(arguments.positions)
        print(json.dumps(found) if arguments.json else positions_text(found))
        return DONE
    record: Dict[str, Any] = {}
    steps: Dict[str, Callable[[], Iterable[Check]]] = {
        "system": software.check_system,
        "libraries": software.check_libraries,
        "gstreamer": software.check_gstreamer,
        "compiler": software.check_compilers,
        "gpu": hardware.check_gpu,
        "camera": lambda: hardware.check_camera(options.camera_choice(arguments)),
        "power mode": hardware.check_power,
        "disk": hardware.check_disk,
        "clock": hardware.check_clock,
        "bundle": lambda: _check_bundle(arguments),
    }
    if arguments.self_test:
        steps["self-test"] = lambda: _self_test(arguments, record)
    elif arguments.build_engine:
        steps = {"engine": lambda: _build_engine(arguments)}
    checks: List[Check] = []
    for name, step in steps.items():
        for check in _guarded(name, step):
            checks.append(check)
            if not arguments.json:
                print(printable(f"{check.status:<5} {check.name:<17} {check.detail}"))
                if check.fix:
                    print(printable(f"{'':<23} Fix: {check.fix}"))
    report = {"ok": all(check.status != FAIL for check in checks), "checks": [c._asdict() for c in checks], **record}
    if arguments.self_test:
        shareable = {**report, "checks": [_without_places(check)._asdict() for check in checks]}
        Path(arguments.self_test).write_text(json.dumps(shareable, indent=1) + "\n", encoding="utf-8")
        log.info("Wrote %s. It holds no pictures, positions or credentials.", arguments.self_test)
    if arguments.json:
        print(json.dumps(report))
    return DONE if report["ok"] else FAILED


def _guarded(name: str, step: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    """One broken part must not hide the state of the others."""
    try:
        yield from step()
    except RailedgeError as error:
        cause, _, fix = str(error).partition(". ")
        yield Check(name, FAIL, cause, fix)
    except Exception as error:
        yield Check(name, FAIL, f"could not be checked ({brief(error)})", "Put the faults above right first.")


def _check_bundle(arguments: argparse.Namespace) -> Iterator[Check]:
    from edge.model.bundle import Bundle

    yield Check("bundle", OK, "sound, with the trunks " + ", ".join(Bundle(arguments.model).manifest.trunks))


def _build_engine(arguments: argparse.Namespace) -> Iterator[Check]:
    with options.open_inspector(arguments) as inspector:
        description = inspector.describe()
    yield Check("engine", OK, description)


def _self_test(arguments: argparse.Namespace, record: Dict[str, Any]) -> Iterator[Check]:
    from edge.model.bundle import Bundle
    from edge.tools.doctor.self_test import SelfTest

    test = SelfTest(Bundle(arguments.model), arguments.backend, arguments.precision)
    yield from test.run()
    record.update(test.record)


def _without_places(check: Check) -> Check:
    """Other libraries' errors can quote an address, or a path with the owner's name in it."""
    if check.name == "camera" and check.status == FAIL:  # it was named by the owner
        return Check(check.name, FAIL, "the chosen camera gives no picture")
    return check._replace(
        detail=_URL_OR_PATH.sub("<hidden>", check.detail), fix=_URL_OR_PATH.sub("<hidden>", check.fix)
    )
