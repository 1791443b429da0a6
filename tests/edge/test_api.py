"""`import railedge`, and the inspection as a library object."""

import contextlib
import csv
import json
import re
import sqlite3
import threading

import pytest

import railedge
from edge.commands import infer
from edge.runtime.assembly import run_inspection
from edge.runtime.settings import InspectionSettings, SourceSettings
from edge.runtime.task import Task
from edge.survey.batch import Batch
from edge.survey.mark import FINDING, Extent, FramePosition, Mark
from edge.survey.store import Store
from tests.edge.test_survey import film
from tests.edge.track import report, tops
from tests.helpers import ROOT, run, write_tile

RAIL = "..D...D..."


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return film(tmp_path_factory.mktemp("api") / "flight.avi", tops(RAIL, 192), (RAIL,))


class Log(railedge.Sink):
    def __init__(self):
        self.events = []

    def add(self, result):
        self.events.append(result.frame.number)

    def finding_saved(self, finding):
        self.events.append(finding.label)

    def finish(self, complete):
        self.events.append(f"complete: {complete}")

    def close(self):
        self.events.append("closed")


def test_python_makes_the_survey_that_the_command_makes(recording, tmp_path, capsys):
    made = railedge.survey(recording, out=tmp_path / "a", line="North", start_chainage="12+000")
    assert capsys.readouterr().out == ""
    run("edge-infer", recording, "--out", tmp_path / "b", "--line", "North", "--start-chainage", "12+000")
    findings, _, summary = report(tmp_path / "b")
    assert [(f.label, f.chainage, f.line) for f in made.findings] == [
        (row["class"], row["chainage"], "North") for row in findings
    ]
    assert [finding.label for finding in made.findings] == ["damage"] * 2
    assert json.loads(json.dumps(made.coverage.to_json())) == summary["coverage"] and made.coverage.inspected_m > 0
    assert railedge.open_survey(str(tmp_path / "a")).findings == made.findings


def test_a_sink_of_ones_own_hears_of_every_frame_and_finding(recording, tmp_path):
    log = Log()
    railedge.survey([recording], out=tmp_path / "s", sinks=[log])
    assert [each for each in log.events if isinstance(each, int)] == list(range(len(tops(RAIL, 192))))
    assert [each for each in log.events if isinstance(each, str)] == ["damage", "damage", "complete: True", "closed"]


def test_a_sink_that_fails_leaves_a_survey_that_resumes(recording, tmp_path):
    class Failing(railedge.Sink):
        def add(self, result):
            if result.frame.number == 9:
                raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        railedge.survey(recording, out=tmp_path / "s", sinks=[Failing()])
    assert railedge.open_survey(tmp_path / "s").state == "cut short"
    resumed = railedge.survey(recording, out=tmp_path / "s")
    assert (resumed.state, len(resumed.findings), resumed.coverage.not_inspected_m) == ("complete", 2, 0)


def test_a_camera_runs_until_it_is_stopped(recording, tmp_path):
    stop = threading.Event()

    class Stopping(railedge.Sink):
        def finding_saved(self, finding):
            stop.set()

    made = railedge.survey(camera=str(recording), out=tmp_path / "s", sinks=[Stopping()], stop=stop)
    assert made.state == "complete" and made.findings


def test_one_stop_event_serves_several_surveys(recording, tmp_path):
    stop = threading.Event()
    assert [railedge.survey(recording, out=tmp_path / name, stop=stop).state for name in "ab"] == ["complete"] * 2
    stop.set()
    assert railedge.survey(recording, out=tmp_path / "c", stop=stop).state == "cut short"


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"out": None}, "needs out="),
        ({"inputs": []}, "needs either inputs"),
        ({"direction": "up"}, "rising, falling"),
        ({"rail": "middle"}, "left, right"),
        ({"start_chainage": "12.3"}, "like 12"),
        ({"start_time": "2027-05-04 09:00"}, "names no zone"),
        ({"rois": [(0, 0, 0, 5)]}, "with an area"),
        ({"view_length": -1}, "above 0"),
        ({"sinks": [print]}, "subclass of railedge.Sink"),
        ({"model": "absent"}, "absent"),
    ],
)
def test_a_wrong_argument_raises_railedges_error_and_saves_nothing(recording, tmp_path, options, cause):
    with pytest.raises(railedge.RailedgeError, match=cause):
        railedge.survey(**{"inputs": recording, "out": tmp_path / "s", **options})
    assert not list(tmp_path.iterdir())


def test_an_unreadable_file_shows_in_the_state(recording, tmp_path):
    made = railedge.survey([recording, tmp_path / "gone.mp4"], out=tmp_path / "s")
    assert made.state == "partly unread" and made.coverage.not_inspected_m is None
    assert "unreadable" in [stretch.reason for stretch in made.stretches]


def test_the_manuals_examples_run(recording, tmp_path, monkeypatch):
    pytest.importorskip("pandas")
    (tmp_path / "flight.mp4").write_bytes(recording.read_bytes())
    (tmp_path / "flight.SRT").write_bytes(recording.with_suffix(".SRT").read_bytes())
    write_tile(tmp_path / "rail.jpg", "damage", 2)
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8")):
        exec(example, names)
    assert list(names["table"]["label"]) == ["damage"] * 2 and names["table"]["latitude"].dtype == float
    assert [row[0] for row in csv.reader((tmp_path / "alarms.csv").read_text().splitlines())] == ["damage"] * 2
    assert names["verdict"].label == "damage"


def test_a_further_task_gets_a_key_of_its_own(inspector, tmp_path):
    class SecondOpinion(Task):
        def regions(self, result):
            return result.view

    class Lines(railedge.Sink):
        def add(self, result):
            lines.append(result.to_json())

    lines, paths = [], [str(write_tile(tmp_path / "a.jpg", "damage", 2)), str(tmp_path / "gone.jpg")]
    outcome = run_inspection(InspectionSettings(SourceSettings(paths)), [Lines()], [SecondOpinion("again", inspector)])
    assert [[tile["label"] for tile in line["again"]] for line in lines] == [["damage"], []] and outcome.failed


def test_a_survey_keeps_a_marks_task_outline_and_size_and_names_its_checkpoint(recording, tmp_path):
    railedge.survey(recording, out=tmp_path / "s", frames=5)
    frame, outline = FramePosition(source=1, frame=2), ((1.0, 2.0), (30.5, 2.0), (30.5, 9.0))
    mark = Mark(FINDING, frame, frame, frame, label="damage", task="fastener", extent=Extent(7, 0, 1))
    mark = mark._replace(outline=outline, length_mm=14.5, width_mm=3.5)
    with contextlib.closing(Store(tmp_path / "s")) as store:
        (saved,) = store.commit(Batch([mark]))
    assert railedge.open_survey(tmp_path / "s").marks[saved.uid] == mark
    with contextlib.closing(sqlite3.connect(str(tmp_path / "s/survey.db"))) as database:
        assert database.execute("SELECT stream FROM sources").fetchall() == [("main",)]
        (text,) = database.execute("SELECT value FROM meta WHERE key = 'checkpoints'").fetchone()
    assert json.loads(text)["main"]["until"]["frame"] == 4


def test_the_commands_and_the_package_tell_one_version(capsys):
    with pytest.raises(SystemExit):
        infer.main(["--version"])
    assert capsys.readouterr().out == f"railedge {railedge.__version__}\n" == run("edge-report", "--version").stdout
