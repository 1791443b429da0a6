import contextlib
import json
import random
import shutil

import cv2
import numpy as np
import pytest

from edge.survey.batch import Batch
from edge.survey.reader import Survey
from edge.survey.reviews import save_review
from edge.survey.store import Store
from tests.edge.test_survey import film
from tests.edge.track import report, tops
from tests.helpers import fetch, run, serving, wait_until
from tests.reviewing import Reviewer

RAIL = "..D...D..."


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    run("edge-infer", film(folder / "a.avi", tops(RAIL, 160), (RAIL,)), "--out", folder / "s")
    return folder / "s"


@pytest.fixture
def survey(recorded, tmp_path):
    shutil.copytree(str(recorded), str(tmp_path / "s"))
    return tmp_path / "s"


def test_a_heat_map_is_hottest_on_the_defect(recorded):
    for finding in Survey(recorded).findings:
        heat = cv2.resize(cv2.imread(str(recorded / finding.heat_map)), (192, 192)).astype(np.float32)
        picture = cv2.resize(cv2.imread(str(recorded / finding.picture), 0), heat.shape[1::-1])
        pit = (
            60 + cv2.blur(picture, (15, 15))[:, 60:-60].min(axis=0).argmin(),
            cv2.blur(picture, (31, 15))[:, 96].argmin(),
        )
        hottest = cv2.minMaxLoc(cv2.blur(heat[:, :, 2] - heat[:, :, 0], (15, 15)))[3]
        assert np.hypot(*np.subtract(hottest, pit)) < 45


def test_reviews_stand_beside_the_models_verdict_and_can_be_undone(survey):
    with serving("edge-report", survey, "--listen", 0) as url:
        reviewer = Reviewer(url)

        def review(key, **change):
            return reviewer.review(key, **change)[0]

        assert review("finding-1", verdict="rejected") == review("finding-1", note="=1+1;=2") == 200
        assert review("finding-2", verdict="relabelled", label="Scratch") == 200
        assert reviewer.review("sample-1", verdict="relabelled", label="squats")[1]["usual_severity"] == "high"
        assert review("sample-1", verdict="relabelled", label="squats", severity="high") == 200
        assert reviewer.post("undo", entry=reviewer.review("finding-2", verdict="confirmed")[1]["entry"])[0] == 200
        assert review("finding-1", number=99, verdict="confirmed") == review("finding-1", verdict="odd") == 400
        assert review("finding-1", number="1") == review("finding-1", note="a" * 3000) == 400
    findings, _, summary = report(survey)
    assert [[row[key] for key in ("class", "review", "reviewed_class", "severity", "note")] for row in findings] == [
        ["damage", "rejected", "healthy", "none", "'=1+1;'=2"],
        ["damage", "relabelled", "scratch", "medium", ""],
        ["healthy", "added", "squats", "high", ""],
    ]
    assert [each["class"] for each in summary["findings"]] == ["scratch", "squats"]


def test_another_site_can_neither_read_nor_change_a_review(survey):
    with serving("edge-report", survey, "--listen", 0) as url:
        own, change = Reviewer(url).own, Reviewer(url).asked("finding-1", verdict="rejected")
        assert url.startswith("http://127.0.0.1:") and fetch(own + "pictures/finding-00001.jpg")[0] == 200
        assert fetch(url, Host="rebound.example")[0] == 403
        assert fetch(own + "pictures/finding-00001.jpg", Sec_Fetch_Site="cross-site")[0] == 403
        assert fetch(own + "review", change, Origin="http://127.0.0.1:1")[0] == 403
        assert fetch(own + "review", change, Content_Type="text/plain")[0] == 415
        assert fetch(own + "pictures/..%2Fsurvey.db")[0] == 404
    assert Survey(survey).findings[0].review == "unreviewed"


def test_any_other_address_needs_a_token(survey):
    with serving("edge-report", survey, "--listen", "0.0.0.0:0") as invitation:
        port, token = invitation.rpartition(":")[2].split("/?token=")
        url = f"http://127.0.0.1:{port}/"
        assert [fetch(url + path)[0] for path in ("", "?token=guess", "of/any/pictures/finding-00001.jpg")] == [401] * 3
        assert fetch(f"{url}?token={token}")[0] == fetch(url, Authorization=f"Bearer {token}")[0] == 200


def test_the_live_page_and_the_metrics(video):
    with serving("edge-infer", "--camera", video, "--listen", 0) as url:
        wait_until(lambda: b'"damage"' in fetch(url + "findings")[1])
        state = json.loads(fetch(url + "state")[1].decode())
        assert state["fps"] > 0 and state["aim"]["focus"] > 1 and state["picture"].startswith("data:image/jpeg")
        assert state["answer"]["headline"] == "Nothing is being saved" and b"Live view" in fetch(url)[1]
        metrics = dict(line.rsplit(" ", 1) for line in fetch(url + "metrics")[1].decode().splitlines())
        assert float(metrics['railedge_frames_total{outcome="healthy"}']) > 0 == float(metrics["railedge_position_fix"])


def test_show_falls_back_on_the_browser(video, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" >"{tmp_path}/url"; mv "{tmp_path}/url" "{tmp_path}/opened"\n')
    browser.chmod(0o755)
    with serving("edge-infer", "--camera", video, "--show", env={"BROWSER": str(browser)}) as url:
        wait_until((tmp_path / "opened").exists)
        assert (tmp_path / "opened").read_text().strip() == url


def test_a_saved_video_marks_each_finding_and_replaces_nothing(video, tmp_path):
    run("edge-infer", video, "--save-video", tmp_path / "seen.avi")
    capture = cv2.VideoCapture(str(tmp_path / "seen.avi"))
    frames = [capture.read()[1].astype(int) for _ in range(30)]
    assert [n for n, frame in enumerate(frames) if (frame[..., 2] - frame[..., 1] > 100).sum() > 1000] == [5, 15, 25]
    assert (
        not capture.read()[0]
        and "needs a new file" in run("edge-infer", "--demo", "--save-video", video, code=1).stderr
    )


def test_a_reviewed_finding_stays_as_it_was_judged(survey):
    save_review(survey, ("finding", 1), "rejected")
    save_review(survey, ("finding", 2), "confirmed")
    before = Survey(survey)
    first, second = (before.marks[row.uid] for row in before.findings)
    with contextlib.closing(Store(survey)) as store:
        store.commit(
            Batch([first._replace(extent=first.extent._replace(end=second.extent.start), confidence=1), second])
        )
    after = Survey(survey).findings
    assert after[:2] == before.findings and [row.review for row in after[2:]] == ["unreviewed"]


def test_odd_requests_are_refused_and_change_nothing(survey):
    odd = [None, True, -1, 0, 0.5, 1e300, 10**30, float("nan"), "", "\ud800", "a" * 99, [], {}]
    chance = random.Random(1)
    with serving("edge-report", survey, "--listen", 0) as url:
        reviewer = Reviewer(url)
        box = {"camera": "main", "lane": 0, "from": 0.1, "to": 0.2, "top": 0.2, "bottom": 0.6, "label": "dirt"}
        usual = {
            "review": reviewer.asked("finding-1", verdict="relabelled", label="dirt", note="a"),
            "missed": box,
            "strip": {**box, "pixels": 900, "item": "finding-1"},
            "find": {"camera": "main", "text": "1+000"},
            "undo": {"entry": reviewer.review("finding-2", verdict="rejected")[1]["entry"]},
        }
        for path, asked in usual.items():
            assert reviewer.post(path, **asked)[0] == 200
            for _ in range(40):
                before = reviewer.items()
                status, _ = reviewer.post(path, **{**asked, chance.choice(sorted(asked)): chance.choice(odd)})
                assert status == 200 or (status < 500 and reviewer.items() == before)
    assert report(survey)[0]
