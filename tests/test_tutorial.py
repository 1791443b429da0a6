import json

from edge.survey.reader import Survey
from tests.helpers import run
from tests.tutorial import BLOCK, PAGE, commands_in, follow


def test_its_commands_work_and_show_what_it_says(tmp_path):
    for block in BLOCK.findall(PAGE.read_text("utf-8")):
        for command in commands_in(block):
            follow(command, tmp_path)

    survey = Survey(tmp_path / "survey")
    assert ("12+305", "fracture") in [(each.chainage, each.final_label) for each in survey.findings]
    assert 0.8 < survey.coverage.not_inspected_m < 1.5 and survey.coverage.inspected_m > 4
    jobs = (tmp_path / "jobs.html").read_text("utf-8")
    assert "12+301" in jobs and "12+305" in jobs

    (register,) = json.loads(run("edge-report", tmp_path / "surveys", "--json").stdout)["registers"]
    states = {each["chainage"]: each["state"] for each in register["defects"]}
    assert (states["12+301"], states["12+305"]) == ("still present", "found once")
    assert any(each["survey"] == "earlier" and each["length_m"] > 0.8 for each in register["stretches"])
