import json

from edge.survey.reader import Survey
from tests.helpers import run
from tests.tutorial import BLOCK, PAGE, commands_in, follow

DEFECTS = {"12+301": "spalling", "12+302": "squat", "12+305": "fracture"}


def test_its_commands_work_and_show_what_it_says(tmp_path):
    for block in BLOCK.findall(PAGE.read_text("utf-8")):
        for command in commands_in(block):
            follow(command, tmp_path)

    survey = Survey(tmp_path / "survey")
    found = [(each.chainage, each.label, each.review) for each in survey.findings]
    assert found == [(*each, "confirmed") for each in DEFECTS.items()]
    assert 0.8 < survey.coverage.not_inspected_m < 1.5 and survey.coverage.inspected_m > 4
    jobs = (tmp_path / "jobs.html").read_text("utf-8")
    assert all(chainage in jobs for chainage in DEFECTS)

    (register,) = json.loads(run("edge-report", tmp_path / "surveys", "--json").stdout)["registers"]
    states = {each["chainage"]: each["state"] for each in register["defects"]}
    assert [states[chainage] for chainage in DEFECTS] == ["still present", "still present", "found once"]
    assert any(each["survey"] == "earlier" and each["length_m"] > 0.8 for each in register["stretches"])
