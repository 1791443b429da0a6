"""Commands in processes forked from one that has loaded their libraries, which is most of a short command's time."""

import atexit
import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

TRAINING_COMMANDS = {
    "edge-train": "training.command",
    "edge-export": "export.command",
    "edge-compare": "export.compare",
}
_DEVICE_COMMANDS = {
    "edge-infer": "edge.commands.infer",
    "edge-report": "edge.commands.report",
    "edge-eval": "edge.commands.evaluate",
}
_FOR_TRAINING = ("training.jobs", "torch.onnx", "torch._dynamo", "onnx")
_FOR_THE_DEVICE = (
    *_DEVICE_COMMANDS.values(),
    "engines.onnx_runtime",
    "edge.runtime.assembly",
    "edge.output.terminal",
    "edge.survey.sink",
    "edge.output.report.job",
    "edge.output.register.job",
)
_MODULES = {**TRAINING_COMMANDS, **_DEVICE_COMMANDS}
_PYTHONPATH = os.environ.get("PYTHONPATH")
_idle_servers = {_FOR_TRAINING: [], _FOR_THE_DEVICE: []}


def can_run(name):
    """A test that has put stand-ins on the path needs an interpreter that starts with them."""
    return name in _MODULES and sys.platform == "linux" and os.environ.get("PYTHONPATH") == _PYTHONPATH


def _start_server(modules):
    server = subprocess.Popen(
        [sys.executable, "-m", "tests.fork_server", *modules],
        cwd=str(Path(__file__).parent.parent),
        env={"OPENBLAS_NUM_THREADS": "1", **os.environ},  # as each command has it before it loads numpy
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    )
    atexit.register(server.stdin.close)
    return server


class Command:
    """As much of subprocess.Popen as the tests use."""

    def __init__(self, name, arguments):
        self.args, self.returncode = [name, *map(str, arguments)], None
        modules = _FOR_TRAINING if name in TRAINING_COMMANDS else _FOR_THE_DEVICE
        self._idle = _idle_servers[modules]
        self._server = self._idle.pop() if self._idle else _start_server(modules)
        self._outputs = [tempfile.NamedTemporaryFile() for _ in range(2)]  # noqa: SIM115
        streams = [os.devnull, *(each.name for each in self._outputs)]
        command = {"module": _MODULES[name], "argv": self.args, "environment": dict(os.environ), "cwd": os.getcwd()}
        self._server.stdin.write(json.dumps({**command, "streams": streams}).encode() + b"\n")
        self._pid = self._answer()

    def _answer(self):
        line = self._server.stdout.readline()
        assert line, "the fork server has ended: see its error output"
        return int(line)

    def communicate(self, timeout):
        if not select.select([self._server.stdout], [], [], timeout)[0]:
            raise subprocess.TimeoutExpired(self.args, timeout)
        self.returncode = self._answer()
        self._idle.append(self._server)
        with self._outputs[0] as stdout, self._outputs[1] as stderr:
            return [Path(each.name).read_text("utf-8", "replace") for each in (stdout, stderr)]

    def kill(self):
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
