"""This module does edge-doctor's work: it runs the checks, and says how to fix what fails."""

import contextlib
import json
import logging
import re
from pathlib import Path
from typing import Any, Callable, Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence

from edge.core.terminal import printable
from edge.runtime.settings import CameraSettings, ModelSettings
from edge.tools.doctor import hardware, software
from edge.tools.doctor.check import FAIL, OK, Check
from engines.errors import RailedgeError, brief

log = logging.getLogger(__name__)

_URL_OR_PATH = re.compile(r"\w+://\S+|(?<![\w.~])(?:[A-Za-z]:\\|/(?!dev/|usr/|opt/))\S+")


class DoctorSettings(NamedTuple):
    """Says what is checked."""

    model: ModelSettings
    cameras: Sequence[CameraSettings]
    build_engine: bool = False  # only build the engine
    self_test: Optional[str] = None  # the file to write its result to
    as_json: bool = False


def run_doctor(settings: DoctorSettings) -> bool:
    """Prints each check. Returns whether none has failed."""
    record: Dict[str, Any] = {}
    steps: Dict[str, Callable[[], Iterable[Check]]] = {
        "system": software.check_system,
        "libraries": software.check_libraries,
        "gstreamer": software.check_gstreamer,
        "compiler": software.check_compilers,
        "gpu": hardware.check_gpu,
        "camera": lambda: (check for camera in settings.cameras for check in hardware.check_camera(camera.choice())),
        "power mode": hardware.check_power,
        "disk": hardware.check_disk,
        "clock": hardware.check_clock,
        "bundle": lambda: _check_bundle(settings),
    }
    if settings.self_test:
        steps["self-test"] = lambda: _self_test(settings, record)
    elif settings.build_engine:
        steps = {"engine": lambda: _build_engine(settings)}
    checks: List[Check] = []
    for name, step in steps.items():
        for check in _guarded(name, step):
            checks.append(check)
            if not settings.as_json:
                print(printable(f"{check.status:<5} {check.name:<17} {check.detail}"))
                if check.fix:
                    print(printable(f"{'':<23} Fix: {check.fix}"))
    report = {"ok": all(check.status != FAIL for check in checks), "checks": [c._asdict() for c in checks], **record}
    if settings.self_test:
        shareable = {**report, "checks": [_without_addresses(check)._asdict() for check in checks]}
        Path(settings.self_test).write_text(json.dumps(shareable, indent=1) + "\n", encoding="utf-8")
        log.info("Wrote %s. It holds no pictures, positions or credentials.", settings.self_test)
    if settings.as_json:
        print(json.dumps(report))
    return report["ok"]


def _guarded(name: str, step: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    """One broken part must not hide the state of the others."""
    try:
        yield from step()
    except RailedgeError as error:
        cause, _, fix = str(error).partition(". ")
        yield Check(name, FAIL, cause, fix)
    except Exception as error:
        yield Check(name, FAIL, f"could not be checked ({brief(error)})", "Put the faults above right first.")


def _check_bundle(settings: DoctorSettings) -> Iterator[Check]:
    from edge.model.bundle import Bundle

    for folder in settings.model.bundles:
        yield Check("bundle", OK, "sound, with the trunks " + ", ".join(Bundle(folder).manifest.trunks))


def _build_engine(settings: DoctorSettings) -> Iterator[Check]:
    from edge.runtime.bundle_tasks import open_bundles

    with contextlib.ExitStack() as opened:
        bundles = open_bundles(settings.model, opened)
        bundles.inspector.tiler()  # which builds the rail finder's engines
        descriptions = [each.describe() for each in bundles.inspectors]
    yield from (Check("engine", OK, description) for description in descriptions)


def _self_test(settings: DoctorSettings, record: Dict[str, Any]) -> Iterator[Check]:
    from edge.model.bundle import Bundle
    from edge.tools.doctor.self_test import SelfTest

    test = SelfTest(Bundle(settings.model.bundles[0]), settings.model.backend, settings.model.precision)
    yield from test.run()
    record.update(test.record)


def _without_addresses(check: Check) -> Check:
    """Other libraries' errors can quote an address, or a path with the owner's name in it."""
    if check.name == "camera" and check.status == FAIL:  # it was named by the owner
        return Check(check.name, FAIL, "the chosen camera gives no picture")
    return check._replace(
        detail=_URL_OR_PATH.sub("<hidden>", check.detail), fix=_URL_OR_PATH.sub("<hidden>", check.fix)
    )
