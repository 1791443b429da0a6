"""The work list, on a screen, on paper and as a table."""

import csv
import re
import shutil

import pytest
from playwright.sync_api import expect

from edge.survey.reader import Survey
from edge.survey.reviews import save_review
from tests.helpers import run
from tests.web.browsing import MARKUP, PHONE, fits_its_screen


@pytest.fixture(scope="module")
def work_list(recorded):
    run("edge-report", recorded, "--work-list", recorded.with_name("work.html"))
    return recorded.with_name("work.html").as_uri()


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_near_findings_of_one_class_are_one_job_with_all_that_a_gang_needs(page, work_list, recorded, tmp_path):
    page.goto(work_list)
    first, second, _ = (each for each in Survey(recorded).findings if each.label == MARKUP)
    assert page.locator(".job .badge").all_inner_texts() == ["high", "high", "medium", "medium"]  # and no joint
    job = page.locator(".job", has_text="Job 1:")
    start, end = job.locator("dd").all_inner_texts()[:2]
    assert "7+000" <= start <= first.chainage < second.chainage <= end <= "7+004"
    expect(job).to_contain_text(re.compile(rf"{re.escape(MARKUP)}.*Size.*\d.*48\.0000.*signature.*Date", re.S))
    expect(job).to_contain_text(re.compile(rf"2 findings: no. {first.id} at 7\+00\d.*; no. {second.id} at 7\+"))
    expect(job.get_by_alt_text("Its surroundings")).to_have_js_property("naturalWidth", 960)
    assert "openstreetmap.org/?mlat=48.0000" in job.locator("a").get_attribute("href")
    expect(page.locator("#totals")).to_contain_text(re.compile(r"Not inspected: 1\.\d m"))
    with page.expect_download() as download:
        page.locator("#save").press("Enter")
    run("edge-report", recorded, "--work-list", tmp_path / "jobs.csv")
    rows = table(tmp_path / "jobs.csv")
    assert rows == table(download.value.path()) and len(rows) == 4
    row = next(row for row in rows if row["job"] == "1")
    assert (row["from"], row["to"], row["done_by"]) == (start, end, "")
    assert set(row["findings"].split()) == {str(first.id), str(second.id)}


def test_a_filtered_list_says_so_on_paper(page, work_list):
    page.goto(work_list)
    page.select_option("#order", "number")
    assert [text[:5] for text in page.locator(".job h2").all_inner_texts()] == [f"Job {n}" for n in (1, 2, 3, 4)]
    page.select_option("#least", "high")
    page.emulate_media(media="print")
    expect(page.locator(".sign-off:visible")).to_have_count(2)
    expect(page.locator("#filtered:visible")).to_contain_text("2 of 4 jobs")
    expect(page.locator("#choices")).to_be_hidden()


def test_a_phone_shows_it_and_enlarges_its_pictures(new_page, work_list):
    page = new_page(PHONE)
    page.goto(work_list)
    assert fits_its_screen(page)
    page.locator(".enlarge").first.tap()
    assert page.locator("#enlarged img").first.bounding_box()["width"] == 320


def test_jobs_follow_the_reviewer_and_the_chosen_distance(recorded, tmp_path):
    survey = shutil.copytree(recorded, tmp_path / "s")
    first, _, last = (each for each in Survey(survey).findings if each.label == MARKUP)
    save_review(survey, ("finding", first.id), "rejected")
    save_review(survey, ("finding", last.id), "relabelled", "scratch", "=grind")
    run("edge-report", survey, "--work-list", tmp_path / "jobs.csv", "--job-distance", 20)
    assert [(row["class"], row["review"], row["note"]) for row in table(tmp_path / "jobs.csv")] == [
        (MARKUP, "1 unreviewed", ""),
        ("scratch", "1 relabelled, 2 unreviewed", "'=grind"),
    ]
    assert "print the page" in run("edge-report", survey, "--work-list", tmp_path / "jobs.pdf", code=2).stderr
