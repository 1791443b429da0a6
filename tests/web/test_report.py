"""The HTML report, by mouse, keyboard and touch."""

import contextlib
import random
import re
import shutil
import sqlite3

import pytest
from playwright.sync_api import expect

from edge.core.chainage import FORMS
from edge.output.report.source_names import short_names
from edge.survey.reader import Survey
from tests.edge.track import tops, view, write_run
from tests.helpers import run, write_tile
from tests.web.browsing import MARKUP, PHONE, TABLET, fits_its_screen

RAIL = "..D...D...D...D.."
ROWS = "#findings tbody tr"


def open_report(page, survey, path):
    run("edge-report", survey, "--html", path)
    page.goto(path.as_uri())


@pytest.fixture(scope="module")
def report(recorded):
    run("edge-report", recorded, "--html", recorded.with_name("report.html"))
    return recorded.with_name("report.html").as_uri()


@pytest.fixture(scope="module")
def findings(recorded):
    return Survey(recorded).findings


def charted(page, chart, what="findings"):
    """The x of each point that the chart draws."""
    script = "([id, what]) => byId(id).data.filter((trace) => trace.meta === what).flatMap((trace) => trace.x)"
    return page.evaluate(script, [chart, what])


def middle_of_the_dot(page, chart):
    page.locator(chart).scroll_into_view_if_needed()
    box = page.locator(f"{chart} .point[style*='stroke: rgb(255, 255, 255)']").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_it_tells_what_was_found_the_surest_first_and_what_was_not_seen(page, report, findings):
    page.goto(report)
    expect(page.locator(".facts")).to_contain_text("2026-05-04 11:00 on the camera's clock")
    seen, unseen, unsure = (float(text.split()[0]) for text in page.locator("#summary .card b").all_inner_texts()[:3])
    assert unseen == pytest.approx(1.15, abs=0.1) and seen + unseen + unsure == pytest.approx(14.6, abs=0.2)
    high = sorted((each for each in findings if each.severity == "high"), key=lambda each: -each.confidence)
    assert len(high) == 3 and page.locator(f"{ROWS} td:first-child").all_inner_texts()[:3] == [str(e.id) for e in high]
    expect(page.locator(ROWS).first).to_contain_text(MARKUP)
    assert page.evaluate("[...document.querySelectorAll('#findings img')].every((each) => each.naturalWidth)")
    assert page.locator("#findings img").count() >= 2 * len(findings) and page.locator("img[src=x]").count() == 0
    page.focus("th[data-sort=at] button")
    page.keyboard.type("  ")
    expect(page.locator(ROWS).first).to_contain_text(findings[-1].chainage)
    expect(page.locator("#reasons")).to_contain_text(re.compile(rf"not inspected: dark\s*1\s*{unseen} m"))
    gap = page.locator("#stretches tr", has_text="dark")
    expect(gap).to_contain_text(re.compile(rf"{unseen} m.*from 48\.0000\d\d, 11\.000000\s*to 48\.0000", re.S))


def test_a_filter_reaches_the_charts_the_paper_and_the_way_back(page, report, findings, tmp_path):
    page.goto(report)
    assert len(charted(page, "map")) == len(findings)
    page.select_option("#class", "scratch")
    places = sorted(each.chainage_m for each in findings if each.label == "scratch")
    assert sorted(charted(page, "strip")) == places and len(charted(page, "map")) == len(places) == 2
    page.emulate_media(media="print")
    expect(page.locator(".filtered").first).to_be_visible()
    expect(page.locator(".filtered").first).to_contain_text(re.compile(rf"class scratch.* 2 of {len(findings)}"))
    page.emulate_media(media="screen")
    page.click("#contents >> text=Gaps")
    (tmp_path / "other.html").write_text("Another page")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    expect(page.locator("#class")).to_have_value("scratch")
    expect(page.locator(ROWS)).to_have_count(2)
    page.click("text=Show all")
    expect(page.locator(ROWS)).to_have_count(len(findings))
    expect(page.locator(".filtered:visible")).to_have_count(0)


def test_a_row_shows_itself_on_the_charts_and_a_dot_goes_before_the_stretch_under_it(page, report, findings):
    page.goto(report)
    finding = findings[3]  # the first after the gap
    page.fill("#search", f"{finding.id} {MARKUP}")
    page.locator(f"{ROWS} .locate").press("Enter")
    expect(page.locator("#strip")).to_be_in_viewport()
    assert charted(page, "strip", "ring") == [finding.chainage_m] and len(charted(page, "map", "ring")) == 1
    for _ in range(4):  # until the gap lies under the dot
        page.get_by_label("Zoom the map").get_by_label("Zoom out").press("Enter")
    x, y = middle_of_the_dot(page, "#map")
    page.mouse.click(x, y + 4)
    expect(page.locator(f"#finding-{finding.id}")).to_be_focused()
    page.fill("#search", "nothing fits this")
    page.locator("#map").scroll_into_view_if_needed()
    box = page.locator("#map .point").first.bounding_box()
    page.mouse.click(box["x"], box["y"])
    expect(page.locator("#stretches .chosen")).to_be_in_viewport()


def test_the_axis_reads_as_every_other_chainage_does(page, report):
    page.goto(report)
    ticks = page.locator("#strip .xtick text")
    assert ticks.all_text_contents() == ["7+000", "7+005", "7+010", "7+015"]
    box = page.locator("#strip .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 20, steps=3)
    page.mouse.up()
    expect(ticks.nth(1)).to_have_text("7+005")
    expect(ticks.nth(2)).to_have_text("7+006")
    chance = random.Random(1)
    for form in FORMS.values():
        places = [chance.uniform(-3000, 300_000) for _ in range(50)] + [0, form.large_m - 0.01]
        written = page.evaluate(
            "([all, form]) => all.map((each) => formatChainage(each, form))", [places, form._asdict()]
        )
        assert written == [form.format(each) for each in places]


def test_a_picture_enlarges_by_keyboard_and_leaves_its_row_as_it_was(page, report):
    page.goto(report)
    link, button = page.locator(f"{ROWS} .coordinates").first, page.locator(".enlarge").first
    assert re.fullmatch(r"https://www.openstreetmap.org/\?mlat=48\.\d+&mlon=11\.0+#.*", link.get_attribute("href"))
    button.press("Enter")
    assert page.locator("#enlarged img").first.bounding_box()["height"] > 500
    expect(page.get_by_alt_text("Its surroundings").last).to_have_js_property("naturalWidth", 1024)
    assert link.evaluate("(node) => node.getClientRects().length") == 1
    page.keyboard.press("Escape")
    expect(button).to_be_focused()


@pytest.mark.parametrize("screen", [PHONE, TABLET], ids=["phone", "tablet"])
def test_by_touch(new_page, report, findings, screen):
    page = new_page(screen)
    page.goto(report)
    assert fits_its_screen(page)
    page.tap("#contents >> text=Gaps")
    expect(page.locator("#reasons")).to_be_in_viewport()
    page.locator(".enlarge").first.tap()
    assert page.locator("#enlarged img").first.bounding_box()["width"] >= 320
    page.tap("text=Close")
    page.fill("#search", f"{findings[0].id} {MARKUP}")
    page.touchscreen.tap(*middle_of_the_dot(page, "#strip"))
    expect(page.locator("#findings .chosen")).to_be_in_viewport()
    x, y = middle_of_the_dot(page, "#strip")
    before, fingers = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    for kind, down in (("touchStart", 0), ("touchMove", 30), ("touchMove", 60), ("touchMove", 90)):
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x + 40, "y": y + down}]})
    page.wait_for_function("(before) => scrollY < before - 30", arg=before)


def test_nothing_that_is_sent_to_others_names_a_folder_of_this_machine(recorded, tmp_path):
    files = {kind: tmp_path / f"{kind}.csv" for kind in ("csv", "coverage", "geojson", "kml", "html", "work-list")}
    run("edge-report", recorded, *(part for kind, path in files.items() for part in (f"--{kind}", path)))
    for text in (path.read_text("utf-8") for path in files.values()):
        assert "a.avi" in text and recorded.parent.name not in text


@pytest.mark.parametrize(
    "names",
    [
        {"/home/me/a.mp4": "a.mp4", "/mnt/card/b.mp4": "b.mp4"},
        {"/home/me/100/a.jpg": "100/a.jpg", "/home/me/101/a.jpg": "101/a.jpg", "/home/me/101/b.jpg": "101/b.jpg"},
        {r"C:\Users\me\a.mp4": "a.mp4", r"\\server\share\b.mp4": "b.mp4"},
        {"camera /home/me/a.mp4": "camera a.mp4", "camera /dev/video0": "camera /dev/video0", "demo": "demo"},
    ],
    ids=["distinct", "repeated", "windows", "cameras"],
)
def test_a_file_keeps_only_the_folders_that_tell_it_apart(names):
    assert short_names(names) == names


def test_a_report_of_photos_with_no_position_and_no_finding(page, tmp_path):
    run("edge-infer", write_tile(tmp_path / "a.jpg"), "--out", tmp_path / "s")
    open_report(page, tmp_path / "s", tmp_path / "r.html")
    expect(page.locator("#summary")).to_contain_text("the track between them was not inspected")
    expect(page.locator("#findings-pager")).to_have_text("No findings in what was seen.")


def test_a_long_list_is_shown_a_page_at_a_time(page, recorded, tmp_path):
    shutil.copytree(recorded, tmp_path / "s")
    with contextlib.closing(sqlite3.connect(tmp_path / "s/survey.db")) as database, database:
        row = database.execute("SELECT * FROM marks WHERE kind = 'finding'").fetchone()
        count = len(Survey(recorded).findings)
        database.executemany(
            f"INSERT INTO marks VALUES ({','.join('?' * len(row))})", [(n, *row[1:]) for n in range(count + 1, 61)]
        )
    open_report(page, tmp_path / "s", tmp_path / "r.html")
    page.click("#findings-pager >> text=Next")
    expect(page.locator("#findings-pager")).to_contain_text("51 to 60 of 60")


def test_a_finding_without_a_measured_place_is_never_shown_with_one(page, tmp_path):
    rows = tops(RAIL, 64)
    video = write_run(tmp_path / "a.avi", [view([RAIL], top) for top in rows], rows)
    cues = video.with_suffix(".SRT").read_text().split("\n\n")
    lost = [cue.partition("[")[0] if 22 <= number <= 44 else cue for number, cue in enumerate(cues)]
    video.with_suffix(".SRT").write_text("\n\n".join(lost))
    photo = write_tile(tmp_path / "b.jpg", "damage", 2)
    run("edge-infer", video, photo, "--out", tmp_path / "s", "--start-chainage", "7+000")
    open_report(page, tmp_path / "s", tmp_path / "r.html")
    measured = [finding.chainage for finding in Survey(tmp_path / "s").findings if finding.chainage]
    assert len(measured) == 3 and sorted(page.locator("#findings td.detail b").all_inner_texts()) == measured
    assert sorted(page.locator("#findings td.detail i").all_inner_texts()) == [
        "estimate: between 7+003 and 7+006",
        "no position",
    ]
    # Of the 23 frames, the first and the last lie within 0.05 s of a fix. The photo has none.
    expect(page.locator("#summary")).to_contain_text(f"22 of {len(rows) + 1} frames have no position")
