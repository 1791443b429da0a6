"""The review page: what a reviewer sees, and that a verdict goes only to what they saw."""

import contextlib
import csv
import json
import re
import shutil
import sqlite3

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge.input.demo import render_tile
from edge.survey.batch import Batch
from edge.survey.fastenings import CountedFastening
from edge.survey.reader import Survey
from edge.survey.reviews import save_review
from edge.survey.store import Store
from edge.survey.strip_file import STRIP
from edge.survey.whole_frame import place_in_frame
from engines.patch import Patch
from engines.picture import Picture
from engines.resample import straightened
from tests.edge.outlined import Truth
from tests.edge.track import tops, view, write_run
from tests.helpers import ffmpeg, free_port, run, serving, shared
from tests.web.browsing import DESKTOP, MARKUP, PHONE, TABLET, fits_its_screen
from tests.web.reviewed import MARKS, held_back, on_strip, press, ready, record, says, served, touch, verdicts


@pytest.fixture(scope="module")
def outlined(tmp_path_factory):
    return record(tmp_path_factory.mktemp("review") / "s")


@pytest.fixture
def survey(outlined, tmp_path):
    return shutil.copytree(outlined, tmp_path / "s")


@pytest.fixture
def url(survey):
    with served(survey) as address:
        yield address


@pytest.fixture
def review(page, url):
    page.goto(url)
    ready(page, "finding-1")
    return page


def commit(survey, batch):
    with contextlib.closing(Store(survey)) as store:
        store.commit(batch)


def test_a_finding_is_shown_with_its_facts_its_whole_frame_and_a_zoom(review):
    expect(review.locator("#caption")).to_contain_text("Finding 1 · scratch, 75%")
    expect(review.locator("#severity")).not_to_be_empty()
    facts = review.inner_text("#facts")
    assert all(fact in facts for fact in ("7+000", "48.0000", "2027-05-04 09:00:00 UTC", "60 \xd7 10 mm", "run.avi"))
    close, whole = review.evaluate(
        "stage.panes.map(({ corners, box, bitmap }) => ({ corners, box, width: bitmap.width }))"
    )
    assert np.min(close["corners"]) > 0 and np.max(close["corners"]) < 1, "the mark is cut off"
    # The head's middle is at column 512, and the mark lies 15 mm to the left of it.
    assert whole["width"] == 1024 and 1024 * np.mean(whole["corners"], axis=0)[0] == pytest.approx(512 - 75, abs=15)
    assert (np.min(whole["box"], axis=0) < np.min(whole["corners"], axis=0)).all() and not close["box"]
    before = review.locator("#stage").screenshot()
    review.keyboard.press("+")
    assert review.locator("#stage").screenshot() != before
    review.keyboard.press("w")
    expect(review.locator("#stage figcaption")).to_have_text(["Whole frame"])


def test_the_list_is_filtered_sorted_and_gone_to(review):
    rows = review.locator("#rows b")
    review.select_option("#of-class", "damage")
    expect(rows).to_have_text(["2 damage", "3 damage", "5 damage"])
    review.select_option("#sort", "size")
    expect(rows).to_have_text(["3 damage", "2 damage", "5 damage"])
    rows.nth(1).click()
    ready(review, "finding-2")
    press(review, "ArrowRight", then="finding-5")
    press(review, "g 4 Enter", then="finding-4")
    expect(rows).to_have_count(5)
    review.keyboard.type("g7+002\n")
    ready(review, "finding-5")
    review.keyboard.type("g99\n")
    says(review, "There is no finding 99")


def test_an_old_tab_cannot_judge_another_survey_at_its_address(page, survey, outlined, tmp_path):
    port, other = free_port(), shutil.copytree(outlined, tmp_path / "other")
    with served(survey, port) as url:
        page.goto(url)
        ready(page, "finding-1")
    with served(other, port):
        page.keyboard.press("r")
        says(page, "now serves another survey")
    assert verdicts(other) == {}
    with served(survey, port):
        says(page, "Connected again")
        press(page, "r", then="finding-2")
    assert verdicts(survey) == {"finding-1": "healthy"}


def test_a_double_tap_and_keys_during_a_slow_save_judge_nothing_unseen(review, survey):
    # The second press comes as soon as the next picture is there.
    review.evaluate("""() => new MutationObserver((_, observer) => {
        if (!document.querySelector("#stage canvas")) return;
        observer.disconnect();
        setTimeout(() => byId("reject").click(), 150);
    }).observe(byId("stage"), { childList: true })""")
    review.dblclick("#reject")
    says(review, "the picture was not on screen yet")
    ready(review, "finding-2")
    with held_back(review, "**/review?*"):
        review.keyboard.type("crrr1")
        says(review, "Saving")
    ready(review, "finding-3")
    assert verdicts(survey) == {"finding-1": "healthy", "finding-2": "damage"}


def test_a_slow_or_lost_picture_is_never_judged_nor_shown_under_another_caption(review, survey):
    with held_back(review, "**/finding-00002.jpg"):
        review.keyboard.press("ArrowRight")
        expect(review.locator("#title")).to_contain_text("Finding 2")
        expect(review.locator("#stage canvas")).to_have_count(0)
        review.wait_for_timeout(500)
        review.keyboard.press("r")
    ready(review, "finding-2")
    (survey / "pictures/finding-00003.jpg").write_bytes(b"damaged")
    review.keyboard.press("ArrowRight")
    expect(review.locator("#stage")).to_contain_text("cannot be judged")
    review.wait_for_timeout(500)
    press(review, "r ArrowRight", then="finding-4")
    assert verdicts(survey) == {}


def test_confirm_saves_the_typed_class_and_moves_past_what_is_reviewed(review, survey):
    press(review, "ArrowRight", then="finding-2")
    review.fill("#label", "Dirt")
    review.click("text=Save as Dirt")
    ready(review, "finding-3")
    press(review, "ArrowLeft ArrowLeft", then="finding-1")
    press(review, "c", then="finding-3")
    review.select_option("#of-class", "dirt")
    ready(review, "finding-2")
    review.click("#reject")
    expect(review.locator("#stage")).to_contain_text("Nothing is left to review with these filters")
    review.keyboard.type("c1")
    assert verdicts(survey) == {"finding-1": "scratch", "finding-2": "healthy"}


def test_a_new_class_is_asked_its_severity_and_keeps_its_key(review, survey):
    review.click("#queues >> text=Sample")
    ready(review, "sample-1")
    review.keyboard.type("lfitting in place\n")
    says(review, "How serious")
    press(review, "1", then="sample-2")
    press(review, "g f i n d i n g 1 Enter", then="finding-1")
    review.keyboard.type(f"l{MARKUP}\n")
    review.click("#severities >> text=critical")
    ready(review, "finding-2")
    keys = review.locator("#classes button").all_inner_texts()
    review.reload()
    ready(review, "finding-2")
    assert review.locator("#classes button").all_inner_texts() == keys and MARKUP in keys[-1]
    findings = Survey(survey).findings
    assert len(findings) == len(MARKS) and (findings[0].final_label, findings[0].severity) == (MARKUP, "critical")


def test_classes_past_the_ninth_have_keys_too_and_leave_room_for_the_rest(page, survey):
    for number in range(14 - len(Survey(survey).classes)):
        save_review(survey, ("sample", 1), "relabelled", f"wear {number}")
    with served(survey) as url:
        page.goto(url)
        ready(page, "finding-1")
        buttons = [text.split(maxsplit=1) for text in page.locator("#classes button").all_inner_texts()]
        assert [key for key, _ in buttons[8:12]] == ["9", "0", "A", "B"]
        page.set_viewport_size({"width": 1366, "height": 650})
        for part in ("#facts", "#strip", "#classes"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        page.set_viewport_size({"width": 667, "height": 375})
        for part in ("#stage", "#reject"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        assert page.locator("#stage").bounding_box()["height"] > 200
        press(page, "a", then="finding-2")
        press(page, buttons[-1][0], then="finding-3")
    assert [each.final_label for each in Survey(survey).findings[:2]] == [buttons[10][1], f"wear {number}"]


def test_a_joint_says_that_confirming_it_makes_it_known_there_and_in_a_comparison(page, outlined):
    old = record(outlined.with_name("jointed"), [Truth("joint", 300, 6, 60), Truth("damage", 900, 30)])
    new = shutil.copytree(old, old.with_name("later"))
    with served(old) as url:
        page.goto(url)
        ready(page, "finding-1")
        expect(page.locator("#joint:visible")).to_contain_text("it raises no alarm")
        expect(page.locator("#severity")).to_have_text("high")
        page.click("text=Known joint")
        says(page, "confirmed as joint, so it is known and raises no alarm")
        ready(page, "finding-2")
        expect(page.locator("#joint")).to_be_hidden()
    with serving("edge-report", new, "--compare", old, "--listen", 0) as url:
        page.goto(url)
        ready(page, "finding-1")
        expect(page.locator("#severity")).to_have_text("none")
        page.keyboard.type("lfracture\n")
        page.wait_for_function("() => question || survey.items.get('finding-1').review !== 'unreviewed'")
        if page.is_visible("#severities"):  # the class is new to a model that lacks it
            page.click("#severities >> text=critical")
        expect(page.locator("#rows small").first).to_contain_text("critical")


def test_a_guess_on_a_sample_cannot_be_confirmed_into_a_finding(page, survey):
    with contextlib.closing(sqlite3.connect(survey / "survey.db")) as database, database:
        database.execute("UPDATE marks SET label = 'damage', confidence = 0.26 WHERE kind = 'sample' AND id = 1")
    with served(survey) as url:
        page.goto(url)
        page.click("#queues >> text=Sample")
        ready(page, "sample-1")
        expect(page.locator("#caption")).to_have_text("Sample 1 · unsure, perhaps damage")
        expect(page.locator("#confirm")).to_be_disabled()
        page.keyboard.press("c")
        says(page, "no verdict to confirm")
        press(page, "r", then="sample-2")
        press(page, "c", then="sample-3")
    assert verdicts(survey) == {"sample-1": "healthy", "sample-2": "healthy"}


def test_a_dji_survey_is_dated_by_the_cameras_clock(page, recorded):
    with served(recorded) as url:
        page.goto(url)
        expect(page.locator("#facts")).to_contain_text("2026-05-04 11:00 on the camera's clock")


def test_a_note_stays_with_its_finding_and_loses_no_click(review, survey):
    review.fill("#note", "by the bridge")
    review.click("#reject")
    ready(review, "finding-2")
    expect(review.locator("#note")).to_have_value("")
    review.fill("#note", "typed, then reloaded")
    review.reload()
    ready(review, "finding-2")
    expect(review.locator("#note")).to_have_value("typed, then reloaded")
    with held_back(review, "**/review?*"):
        review.keyboard.press("c")
        review.keyboard.type("ntyped during")
    says(review, "Saved")
    review.keyboard.type(" a slow save\n")
    ready(review, "finding-3")
    review.keyboard.type(f"n{MARKUP}")
    review.click("#rows >> text=5 damage")
    ready(review, "finding-5")
    assert [each.note for each in Survey(survey).findings] == [
        "by the bridge",
        "typed during a slow save",
        MARKUP,
        "",
        "",
    ]
    assert verdicts(survey) == {"finding-1": "healthy", "finding-2": "damage"}


def test_a_note_on_sound_track_reaches_the_exports(review, survey, tmp_path):
    review.click("#queues >> text=Sample")
    review.keyboard.type("nloose ballast\n")
    expect(review.locator("#rows")).to_contain_text("note")
    files = {kind: tmp_path / f"out.{kind}" for kind in ("notes", "geojson", "kml", "html")}
    done = run("edge-report", survey, "--json", *(word for kind in files for word in (f"--{kind}", files[kind])))
    assert all("loose ballast" in path.read_text("utf-8") for path in files.values())
    [row] = csv.DictReader(files["notes"].read_text().splitlines())
    assert (row["id"], row["chainage"]) == ("sample-1", "7+000") and json.loads(done.stdout)["notes"][0][
        "id"
    ] == "sample-1"


def test_two_reviewers_neither_overwrite_nor_undo_each_other_unawares(review, new_page, url, survey):
    other = new_page()
    other.goto(url)
    ready(other, "finding-1")
    other.fill("#note", "theirs")
    review.fill("#note", "ours")
    review.click("#confirm")
    ready(review, "finding-2")
    other.click("#reject")
    says(other, "another reviewer has left this confirmed as scratch")
    assert verdicts(survey) == {"finding-1": "scratch"} and Survey(survey).findings[0].note == "ours | theirs"
    ready(other, "finding-1")
    press(other, "r", then="finding-2")
    press(other, "ArrowRight", then="finding-3")
    press(review, "c", then="finding-3")
    press(other, "r", then="finding-4")
    press(review, "u", then="finding-2")
    says(review, "Undone: finding 2 confirmed as damage. It is now unreviewed.")
    review.keyboard.press("u")
    says(review, "Not undone: another reviewer has since left finding 1 rejected")
    assert verdicts(survey) == {"finding-1": "healthy", "finding-3": "healthy"}


def test_a_change_from_an_earlier_sitting_is_named_before_it_is_undone(review, new_page, url, survey):
    press(review, "r", then="finding-2")
    later = new_page()
    later.goto(url)
    ready(later, "finding-2")
    later.keyboard.press("u")
    says(later, "finding 1 rejected. Undo again")
    assert verdicts(survey)
    press(later, "u", then="finding-1")
    assert not verdicts(survey)


def test_a_running_survey_needs_no_reload_and_its_changed_picture_is_judged_anew(review, survey):
    opened = Survey(survey)
    first, last = (opened.marks[each.uid] for each in (opened.findings[0], opened.findings[-1]))
    with held_back(review, "**/news?*"):
        grown = first._replace(confidence=0.99, best=first.best._replace(frame=first.best.frame + 1))
        commit(survey, Batch([grown]))
        review.keyboard.press("r")
        says(review, "the running survey has changed this picture")
    commit(survey, Batch([last._replace(label="scratch")]))
    expect(review.locator("#queues")).to_contain_text("Findings 0/6")
    review.click("#rows >> text=6 scratch")
    review.wait_for_function("() => strip.content.marks.some(([key]) => key === 'finding-6')")
    assert verdicts(survey) == {}


def test_each_photo_is_asked_once_and_whole_and_those_that_cannot_be_are_counted(page, tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(12):
        photo = np.full((768, 1024), 2, np.uint8)
        photo[:, 320:704] = np.vstack([render_tile("damage" if number == 0 else "", 2), render_tile("", 1)])
        cv2.imwrite(str(tmp_path / f"photos/{number}.png"), photo)
    run("edge-infer", tmp_path / "photos", "--out", tmp_path / "s")
    (tmp_path / "photos/11.png").unlink()
    with served(tmp_path / "s") as url:
        page.goto(url)
        ready(page, "finding-1")
        items = page.evaluate("[...survey.items.values()]")
        asked = [item["file"] for item in items if item["file"] != "0.png" or item["kind"] != "finding"]
        assert sorted(asked) == sorted(f"{number}.png" for number in range(1, 11))
        expect(page.locator("#count")).to_contain_text("not where they were inspected: 1")
        page.click("#queues >> text=Photos")
        key = next(item["key"] for item in items if item["kind"] == "photo")
        ready(page, key)
        page.keyboard.press("r")
        says(page, "Saved")
    assert verdicts(tmp_path / "s") == {key: "healthy"}
    others = [item for item in Survey(tmp_path / "s").items if item["kind"] != "finding"]
    assert {cv2.imread(str(tmp_path / "s" / item["picture"])).shape[:2] for item in others} == {(768, 1024)}


def colour_at(page, point):
    shot = page.screenshot(clip={"x": point[0], "y": point[1], "width": 1, "height": 1})
    return cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR)[0, 0, ::-1].tolist()


def test_the_strip_shows_outlines_gaps_fastenings_and_chainage(page, survey):
    opened, batch = Survey(survey), Batch()
    leg, start, _ = opened.marks[opened.findings[1].uid].extent
    batch.fastenings = [CountedFastening(1, 15, 0, "right", "missing", leg, start)]
    commit(survey, batch)
    with served(survey) as url:
        page.goto(url)
        ready(page, "finding-1")
        page.click("#strip-out")
        page.click("#strip-out")
        on_strip(page, 0)
        content = page.evaluate("strip.content")
        outlines = np.array([mark[4] for mark in content["marks"] if mark[0].startswith("finding")])
        assert outlines[:, :, 0].min(axis=1) == pytest.approx([mark.start / 1000 for mark in MARKS], abs=0.1)
        assert outlines[0, :, 1].min() > 0.5 > outlines[1, :, 1].max()
        assert [each[3:5] for each in content["stretches"]] == [["not inspected", "dark"]]
        assert content["stretches"][0][1:3] == pytest.approx([content["kept"][0][2], content["kept"][1][1]])
        assert all(re.fullmatch(r"7\+00\d\.\d", text) for _, text in content["ticks"]) and len(content["ticks"]) > 2
        x, y = on_strip(page, content["fastenings"][0][1], 0)
        assert colour_at(page, (x, y - 4)) == [208, 52, 44]
        rail = colour_at(page, on_strip(page, 0.45))
        assert len(set(rail)) == 1 and rail[0] > 30, "the grey rail is not drawn"
        page.mouse.click(*on_strip(page, outlines[2, :, 0].mean()))
        ready(page, "finding-3")


def test_a_click_on_the_strip_chooses_the_outline_under_it(page, outlined):
    marks = [Truth("damage", 300, 200, 12, -22), Truth("scratch", 380, 40, 12, 22)]
    with served(record(outlined.with_name("abreast"), marks)) as url:
        page.goto(url)
        ready(page, "finding-1")
        on_strip(page, 0)
        content = page.evaluate("strip.content")
        middles = {mark[0]: np.mean(mark[4], axis=0) for mark in content["marks"] if mark[0].startswith("finding")}
        for key in ("finding-2", "finding-1"):  # their middles lie abreast
            page.mouse.click(*on_strip(page, *middles[key].tolist()))
            ready(page, key)


def test_a_missed_defect_is_marked_by_mouse_or_keyboard_and_can_be_undone(review, survey):
    review.keyboard.press("m")
    review.mouse.move(*on_strip(review, 0.44, 0.2))
    review.mouse.down()
    review.mouse.move(*on_strip(review, 0.49, 0.5), steps=3)
    review.mouse.up()
    review.click("#classes >> text=damage")
    says(review, "Saved: missed 1")
    [added] = Survey(survey).findings[len(MARKS) :]
    assert (added.id, added.review, added.final_label, added.chainage) == ("missed-1", "added", "damage", "7+000")
    assert (added.length_mm, added.width_mm, added.offset_mm) == pytest.approx((50, 29, 14), abs=4)
    close, around = (cv2.imread(str(survey / name), 0) for name in (added.picture, added.whole_frame))
    assert added.latitude and close.mean() > 20 and around.shape[1] > 5 * len(close)
    place = np.multiply(place_in_frame(survey / added.whole_frame)[:6], around.shape[::-1] * 3)
    assert cv2.absdiff(close, straightened(Picture(around), Patch(*place)).pixels).mean() < 4
    ready(review, "finding-1")
    press(review, "m ArrowRight Shift+ArrowRight Shift+ArrowRight", then="box")
    review.keyboard.type("lscratch\n")
    expect(review.locator("#queues")).to_contain_text("Findings 2/7")
    assert Survey(survey).findings[-1].length_mm == pytest.approx(60, abs=4)
    review.keyboard.press("u")
    says(review, "It is now removed")
    expect(review.locator("#queues")).to_contain_text("Findings 1/6")
    assert len(Survey(survey).findings) == len(MARKS) + 1


def test_each_camera_has_its_strip_and_each_rail_its_lane_whichever_way_it_went(page, tmp_path):
    rails, rows = ("..D.....", "....D..."), tops("." * 8, 192)
    write_run(tmp_path / "both.avi", [view(rails, top) for top in rows], rows)
    write_run(tmp_path / "back.avi", [view(rails[:1], top)[::-1] for top in rows], rows)
    cameras = (word for name in ("both", "back") for word in ("--recordings", tmp_path / f"{name}.avi"))
    run("edge-infer", *cameras, "--out", tmp_path / "s")
    with served(tmp_path / "s") as url:
        page.goto(url)
        shown = {}
        for finding in Survey(tmp_path / "s").findings:
            page.keyboard.type(f"g{finding.id}\n")
            page.wait_for_function("(key) => strip.selected === key && !strip.following", arg=f"finding-{finding.id}")
            expect(page.locator("#camera")).to_have_value(finding.camera)
            content = page.evaluate("strip.content")
            [(_, lane, start, end, *_)] = (mark for mark in content["marks"] if mark[0] == f"finding-{finding.id}")
            assert content["lanes"][lane] == finding.rail and content["chunks"]
            shown[finding.camera, finding.rail] = (start + end) / 2 / content["length"]
        assert sorted(shown.values()) == pytest.approx([2.5 / 8, 2.5 / 8, 4.5 / 8], abs=0.07)
        page.select_option("#camera", "both")
        page.wait_for_function("() => strip.content.lanes.length === 2")


def test_a_survey_without_a_strip_says_so_and_is_reviewed(page, survey):
    (survey / STRIP).unlink()
    with served(survey) as url:
        page.goto(url)
        expect(page.locator("#no-strip")).to_be_visible()
        ready(page, "finding-1")
        press(page, "m c", then="finding-2")


def test_old_and_new_stand_side_by_side_with_their_sizes(page, outlined, survey):
    old = record(outlined.with_name("old"), [mark._replace(length=mark.length / 2) for mark in MARKS[:-1]])
    with serving("edge-report", survey, "--compare", old, "--listen", 0, "--token", "a-secret") as url:
        page.goto(f"{url}?token=a-secret")
        expect(page.locator("#stage figcaption")).to_contain_text(["Old: 30 \xd7 10 mm", "New: 60 \xd7 10 mm"])
        left, right = (figure.bounding_box() for figure in page.locator("#stage figure").all())
        assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
        page.select_option("#of-change", "new")
        ready(page, "finding-5")
        assert "token" not in page.url


@pytest.fixture(scope="module")
def trolley(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("trolley"), shared("data/trolley/train") / "*/run15_*.jpg"
    ffmpeg("-r", 30, "-pattern_type", "glob", "-i", frames, "-c", "copy", folder / "run.avi")
    run("edge-infer", folder / "run.avi", "--out", folder / "s", "--start-chainage", "12+300")
    return folder / "s"


SMALL_TARGETS = """[...document.querySelectorAll("button, input, select")]
    .filter((each) => each.offsetParent && Math.min(each.offsetWidth, each.offsetHeight) < 44)
    .map((each) => each.outerHTML)"""


@pytest.mark.parametrize("screen", [{**DESKTOP, "has_touch": True}, TABLET, PHONE], ids=["desktop", "tablet", "phone"])
def test_a_real_trolley_survey_is_reviewed_by_touch(new_page, trolley, screen, tmp_path):
    page, survey = new_page(screen), shutil.copytree(trolley, tmp_path / "s")
    with served(survey) as url:
        page.goto(url)
        page.wait_for_selector("body[data-ready^=finding]")
        assert fits_its_screen(page) and page.evaluate(SMALL_TARGETS) == []
        page.tap("#reject")
        says(page, "Saved")
        page.locator("#missed").scroll_into_view_if_needed()
        middle, scale = page.evaluate("[strip.middle, strip.scale]")
        x, y = on_strip(page, middle)
        touch(page, ((x + 60, y), (x - 60, y)))
        touch(page, ((x - 30, y), (x - 45, y)), ((x + 30, y), (x + 45, y)))
        assert page.evaluate("strip.middle") > middle and page.evaluate("strip.scale") > 1.2 * scale
        page.tap("#missed")
        x, y = on_strip(page, page.evaluate("strip.middle"))
        touch(page, ((x - 40, y - 20), (x + 20, y + 20)))
        expect(page.locator("#classes button").first).to_be_in_viewport()
        page.tap("#classes >> text=damage")
        says(page, "Saved: missed 1")
        expect(page.locator("#stage")).to_be_in_viewport(ratio=0.99)
    assert sorted(verdicts(survey).values()) == ["damage", "healthy"]
