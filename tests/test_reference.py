"""The generated page of options and of the Python API."""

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
def test_every_option_is_explained_in_sentences_and_is_on_the_page(command, page):
    parser = REFERENCE["parsers"]()[command]
    assert parser.description
    own = [each for each in parser._actions if each.dest not in ("help", "version")]
    assert [each.dest for each in own if not re.fullmatch(r"[A-Z].* .*\.", each.help or "")] == []
    section = page.split(f"\n## {command}\n")[1].split("\n## ")[0]
    options = {option for each in parser._actions for option in each.option_strings} - {"-h", "--help", "--version"}
    assert options and [each for each in options if not re.search(rf"(?m)^\| `(\S+, )?{each}[ `,]", section)] == []


def test_the_page_is_current(page):
    assert REFERENCE["PAGE"].read_text("utf-8") == page, "Run python scripts/reference.py"
