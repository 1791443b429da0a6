"""The tutorial's commands, run as its reader would run them."""

import re
import shlex
import subprocess
import sys

from tests.helpers import ROOT, command_line, serving
from tests.reviewing import Reviewer

PAGE = ROOT / "docs/tutorial.md"
BLOCK = re.compile(r"(?s)(?<=```console\n).*?(?=```)")


def commands_in(block):
    return re.findall(r"(?m)^\$ (.*)", block)


def follow(command, folder, visit=lambda name, url: None):
    """Returns what the command prints. `visit` is called while it serves a page."""
    name, *arguments = shlex.split(command)
    if "--serve" in arguments:
        with serving(name, *arguments, cwd=folder) as url:
            visit(name, url)
            if name == "edge-report":
                _confirm_all(Reviewer(url))
        return ""
    words = [sys.executable, str(ROOT / arguments[0])] if name == "python" else command_line(name, *arguments)
    done = subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    assert done.returncode == 0, done.stdout
    return done.stdout


def _confirm_all(reviewer):
    for key in (key for key in reviewer.items() if key.startswith("finding")):
        assert reviewer.review(key, verdict="confirmed")[0] == 200
