import contextlib
import json
import shutil
import sqlite3

import numpy as np
import pytest
from playwright.sync_api import expect

from edge.model.bundle import STARTER
from edge.survey.reader import Survey
from tests.edge.track import tops, view, write_run
from tests.helpers import run, serving, write_tile
from tests.web.browsing import MARKUP, fits_a_phone

RAIL = "..D...D...D...D.."


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Its class, line and file are named with markup, and part of it is dark."""
    folder, rows = tmp_path_factory.mktemp("pages"), tops(RAIL, 192)
    shutil.copytree(STARTER, folder / "model")
    manifest = json.loads((STARTER / "manifest.json").read_text())
    manifest["classes"][0]["name"] = MARKUP
    (folder / "model/manifest.json").write_text(json.dumps(manifest))
    frames = [view([RAIL], top) * np.uint8(not 17 <= number <= 22) for number, top in enumerate(rows)]
    video = write_run(folder / "<b>a.avi", frames, rows)
    run(
        "edge-infer",
        video,
        "--out",
        folder / "s",
        "--model",
        folder / "model",
        "--line",
        MARKUP,
        "--start-chainage",
        "7+000",
    )
    return folder / "s"


def open_report(page, survey, path):
    run("edge-report", survey, "--html", path)
    page.goto(path.as_uri())


def test_the_report_tells_what_was_found_and_what_was_not_seen(page, recorded, tmp_path):
    open_report(page, recorded, tmp_path / "r.html")
    seen, unseen, unsure = (float(text.split()[0]) for text in page.locator("#summary .card b").all_inner_texts()[:3])
    assert unseen == pytest.approx(1.15, abs=0.1) and seen + unseen + unsure == pytest.approx(11.5, abs=0.2)
    rows = page.locator("#findings tbody tr")
    expect(rows).to_have_count(3)
    expect(rows.first).to_contain_text(MARKUP)
    expect(page.locator("#stretches")).to_contain_text("dark")
    assert page.evaluate("[...document.querySelectorAll('#findings img')].filter(i => i.naturalWidth).length") == 6
    assert page.locator("#map .point").count() >= 3 and page.locator("img[src=x]").count() == 0
    page.click("th[data-sort=at]")
    page.click("th[data-sort=at]")
    expect(rows.first).to_contain_text("7+010")
    page.fill("#search", "7+004")
    expect(rows).to_have_count(1)
    assert page.pdf().startswith(b"%PDF") and fits_a_phone(page)


def test_a_report_of_photos_with_no_position_and_no_finding(page, tmp_path):
    run("edge-infer", write_tile(tmp_path / "a.jpg"), "--out", tmp_path / "s")
    open_report(page, tmp_path / "s", tmp_path / "r.html")
    expect(page.locator("#summary")).to_contain_text("the track between them was not inspected")
    expect(page.locator("#findings-pager")).to_have_text("No findings in what was seen.")


def test_a_long_list_is_shown_a_page_at_a_time(page, recorded, tmp_path):
    shutil.copytree(recorded, tmp_path / "s")
    with contextlib.closing(sqlite3.connect(tmp_path / "s/survey.db")) as database, database:
        row = database.execute("SELECT * FROM marks WHERE kind = 'finding'").fetchone()
        database.executemany(
            f"INSERT INTO marks VALUES ({','.join('?' * len(row))})", [(n, *row[1:]) for n in range(4, 501)]
        )
    open_report(page, tmp_path / "s", tmp_path / "r.html")
    page.click("#findings-pager >> text=Next")
    expect(page.locator("#findings-pager")).to_contain_text("51 to 100 of 500")


def test_reviewing_by_keyboard(page, recorded, tmp_path):
    shutil.copytree(recorded, tmp_path / "s")
    with serving("edge-report", tmp_path / "s", "--listen", 0, "--token", "a-secret") as url:
        page.goto(f"{url}?token=a-secret")
        page.keyboard.type(f"n{MARKUP}\ncr2ulnew class\nc")
        expect(page.locator("#queues")).to_contain_text("Sample 1/")
        page.reload()
        expect(page.locator("#classes")).to_contain_text("new class")
        assert (
            "token" not in page.url
            and page.evaluate("byId('picture').decode().then(() => true)")
            and fits_a_phone(page)
        )
    items = [(item["review"], item["reviewed_class"], item["note"]) for item in Survey(tmp_path / "s").items]
    assert items[:3] == [("confirmed", MARKUP, MARKUP), ("rejected", "healthy", ""), ("relabelled", "new class", "")]


def test_the_evaluation_page(page, rendered_classes, trained_run, tmp_path):
    shutil.copytree(rendered_classes, tmp_path / "data")
    write_tile(tmp_path / "data/healthy/<b>wrong.jpg", "damage", 77)
    run("edge-export", trained_run, "--out", tmp_path / "bundle")
    run("edge-eval", tmp_path / "data", "--model", tmp_path / "bundle", "--html", tmp_path / "e.html")
    page.goto((tmp_path / "e.html").as_uri())
    expect(page.locator(".gallery figure").first).to_contain_text("<b>wrong.jpg")
    assert [page.locator(f"#{name} .scatterlayer .trace").count() for name in ("roc", "alarms", "learning")] == [
        3,
        1,
        3,
    ]
    assert fits_a_phone(page)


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
    assert len(measured) == 3 and page.locator("#findings td.detail b").all_inner_texts() == measured
    assert page.locator("#findings td.detail i").all_inner_texts() == [
        "estimate: between 7+003 and 7+006",
        "no position",
    ]
    # Of the 23 frames, the first and the last lie within 0.05 s of a fix. The photo has none.
    expect(page.locator("#summary")).to_contain_text(f"22 of {len(rows) + 1} frames have no position")
