import shutil

from playwright.sync_api import expect

from edge.survey.reader import Survey
from tests.helpers import serving
from tests.web.browsing import MARKUP, fits_a_phone


def test_reviewing_by_keyboard(page, recorded, tmp_path):
    shutil.copytree(recorded, tmp_path / "s")
    with serving("edge-report", tmp_path / "s", "--listen", 0, "--token", "a-secret") as url:
        page.goto(f"{url}?token=a-secret")
        page.keyboard.type(f"n{MARKUP}\ncr2ulnew class\nc")
        expect(page.locator("#queues")).to_contain_text("Findings 4/")
        page.reload()
        expect(page.locator("#classes")).to_contain_text("new class")
        assert (
            "token" not in page.url
            and page.evaluate("byId('picture').decode().then(() => true)")
            and fits_a_phone(page)
        )
    items = [(item["review"], item["reviewed_class"], item["note"]) for item in Survey(tmp_path / "s").items]
    assert items[:3] == [("confirmed", MARKUP, MARKUP), ("rejected", "healthy", ""), ("relabelled", "new class", "")]
