"""The main ways through the review page and the report, in Firefox."""

import shutil

import pytest

from edge.survey.reader import Survey
from tests.helpers import run
from tests.web.firefox import firefox_tab
from tests.web.reviewed import served, verdicts

SHADES = (
    """((canvas) => new Set(canvas.getContext("2d").getImageData(0, canvas.height >> 1, canvas.width, 1).data).size)"""
)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with firefox_tab(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture
def tab(firefox):
    yield firefox
    firefox.goto("about:blank")
    faults, firefox.faults = firefox.faults, []
    assert not faults


def test_a_review_with_a_note_an_undo_and_a_missed_defect(tab, recorded, tmp_path):
    survey = shutil.copytree(recorded, tmp_path / "s")

    def ready(key):
        tab.wait_for(f"document.body.dataset.ready === '{key}'")

    with served(survey) as url:
        tab.goto(url)
        ready("finding-1")
        tab.wait_for(f"{SHADES}(stage.panes[0].canvas) > 20 && {SHADES}(strip.canvas) > 20")
        tab.type("nby the bridge")
        tab.click("#reject")
        ready("finding-2")
        tab.type("cc")
        ready("finding-3")
        tab.type("u")
        tab.wait_for_text("#message", "Undone: finding 2")
        middle = tab.evaluate("strip.middle")
        tab.click("#strip", dragged=(-200, 0))
        assert tab.evaluate("strip.middle") != middle
        tab.type("m")
        tab.click("#strip", dragged=(60, 20))
        tab.wait_for("strip.showsBox")
        tab.type("lscratch\n")
        tab.wait_for_text("#message", "Saved: missed 1")
    assert verdicts(survey) == {"finding-1": "healthy", "missed-1": "scratch"}
    assert Survey(survey).findings[0].note == "by the bridge"


def test_a_report_with_its_charts_a_search_and_a_print(tab, recorded, tmp_path):
    findings, rows = Survey(recorded).findings, "document.querySelectorAll('#findings tbody tr').length"
    run("edge-report", recorded, "--html", tmp_path / "r.html", "--work-list", tmp_path / "w.html")
    tab.goto((tmp_path / "r.html").as_uri())
    tab.wait_for(f"document.querySelectorAll('#map .point').length >= {len(findings)} && {rows} === {len(findings)}")
    tab.click("#search")
    tab.type(findings[-1].chainage)
    tab.wait_for(f"{rows} === {sum(each.chainage == findings[-1].chainage for each in findings)}")
    assert tab.call("browsingContext.print")["data"].startswith("JVBER")  # %PDF
    tab.goto((tmp_path / "w.html").as_uri())
    tab.wait_for_text("main", findings[0].chainage)
