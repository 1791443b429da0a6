"""The training commands, each in a process forked from one that has loaded PyTorch. That saves seconds a time."""

import importlib
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

COMMANDS = {"edge-train": "training.command", "edge-export": "export.command", "edge-compare": "export.compare"}
_LOADED = ["training.jobs", "torch.onnx", "torch._dynamo", "onnx"]


def _main(module, arguments, folder, environment):
    os.environ.update(environment)
    for number in (1, 2):
        os.dup2(os.open(os.path.join(folder, str(number)), os.O_WRONLY | os.O_CREAT), number)
    sys.exit(importlib.import_module(module).main(arguments))


class Command:
    """As much of subprocess.Popen as the tests use."""

    def __init__(self, name, arguments):
        self.args, self._folder = list(map(str, arguments)), tempfile.TemporaryDirectory()
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_LOADED)
        self._process = context.Process(
            target=_main, args=(COMMANDS[name], self.args, self._folder.name, dict(os.environ))
        )
        self._process.start()
        self.kill = self._process.kill

    def communicate(self, timeout):
        self._process.join(timeout)
        self.returncode = self._process.exitcode
        with self._folder as folder:
            return [Path(folder, name).read_text("utf-8", "replace") for name in "12"]
