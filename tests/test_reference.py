"""The generated page of options and of the Python API."""

import argparse
import re
import runpy

import pytest

from tests.helpers import ROOT

REFERENCE = runpy.run_path(str(ROOT / "scripts/reference.py"))
COMMANDS = re.findall(r'"(edge-[\w-]+) = ', (ROOT / "setup.py").read_text("utf-8"))


@pytest.fixture(scope="module")
def page():
    return REFERENCE["page"]()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_has_a_help_text_and_is_on_the_page(command, page):
    parser = REFERENCE["parsers"]()[command]
    assert parser.description
    assert [each.dest for each in parser._actions if each.help in (None, "", argparse.SUPPRESS)] == []
    section = page.split(f"\n## {command}\n")[1].split("\n## ")[0]
    options = {option for each in parser._actions for option in each.option_strings} - {"-h", "--help", "--version"}
    assert options and [each for each in options if not re.search(rf"(?m)^\| `(\S+, )?{each}[ `,]", section)] == []
