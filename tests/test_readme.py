"""The README's commands, and the manual's links and quoted messages."""

import json
import re
import shlex

import pytest

from edge.survey.reader import Survey
from tests.edge.test_survey import film
from tests.edge.track import tops
from tests.helpers import ROOT, fetch, run, serving, wait_until, write_classes
from tests.reviewing import Reviewer

RUN_ELSEWHERE = ("scripts/demo", "scripts/test", "source .venv/bin/activate")  # by test_install, and as this suite


def test_every_command_that_needs_no_jetson_works(tmp_path):
    text = re.sub(r"(?s)These need a Jetson.*?```\n", "", (ROOT / "README.md").read_text("utf-8"))
    lines = [line for block in re.findall(r"(?s)```sh\n(.*?)```", text) for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if not line.startswith(RUN_ELSEWHERE)]
    for seed, name in enumerate(("photos", "my-photos", "my-test-photos")):
        write_classes(tmp_path / name, 5, 10 * seed)
    film(tmp_path / "flight.avi", tops("..D...", 192), ("..D...",)).rename(tmp_path / "flight.mp4")
    assert len(commands) >= 10
    for name, *arguments in commands:
        if "--serve" not in arguments:
            run(name, *arguments, cwd=tmp_path)
            continue
        with serving(name, *arguments, cwd=tmp_path) as url:
            if name == "edge-report":
                assert Reviewer(url).review("finding-1", verdict="confirmed")[0] == 200
            else:
                wait_until(lambda url=url: json.loads(fetch(url + "state")[1])["frames"])
    assert Survey(tmp_path / "survey").findings[0].latitude > 48 and (tmp_path / "run-2/run.json").exists()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if heading:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings]


def test_troubleshooting_quotes_real_messages():
    packages = ("engines", "edge", "training", "export")
    source = "".join(path.read_text("utf-8") for name in packages for path in (ROOT / name).rglob("*.py"))
    quoted = re.findall(r"(?m)^### `(.*)`", (ROOT / "docs/troubleshooting.md").read_text("utf-8"))
    assert len(quoted) > 20 and [text for text in quoted if text not in source] == []
