"""The evaluation page."""

import re
import shutil

import cv2
import numpy as np
from playwright.sync_api import expect

from tests.helpers import run, write_tile
from tests.web.browsing import PHONE, fits_its_screen


def test_it_accounts_for_every_picture_and_warns_of_learned_ones(new_page, rendered_classes, trained_run, tmp_path):
    data, page = tmp_path / rendered_classes.name, new_page(PHONE)
    shutil.copytree(rendered_classes, data / "train", ignore=shutil.ignore_patterns("joint"))
    write_tile(data / "train/healthy/<b>wrong.jpg", "damage", 77)
    cv2.imwrite(str(data / "train/damage/night.jpg"), np.zeros((384, 384), np.uint8))
    run("edge-export", trained_run, "--out", tmp_path / "bundle")
    done = run("edge-eval", data, "--model", tmp_path / "bundle", "--html", tmp_path / "e.html")
    page.goto((tmp_path / "e.html").as_uri())
    expect(page.locator(".facts")).to_contain_text(re.compile(r"Split\s*train"))
    expect(page.locator(".warning")).to_contain_text("will flatter it")
    assert page.locator("#classes tr", has_text="joint").inner_text().split() == ["joint", *"\u2013" * 4, "0"]
    assert re.search(r"joint +- +- +- +0", done.stdout)
    assert sum(map(int, page.locator(".confusion td").all_inner_texts())) == 42
    assert page.locator(".confusion tbody tr", has_text="damage").locator("td").last.inner_text() == "1"
    expect(page.locator("#mistakes figure").first).to_contain_text("<b>wrong.jpg")
    expect(page.locator("#unusable figure")).to_contain_text(re.compile("not judged: dark.*night.jpg"))
    traces = [page.locator(f"#{name} .scatterlayer .trace").count() for name in ("roc", "alarms", "learning")]
    assert traces == [2, 1, 3] and fits_its_screen(page)
    row = page.locator(".confusion tbody tr").first
    row.locator("td").last.scroll_into_view_if_needed()
    expect(row.locator("th")).to_be_in_viewport(ratio=0.99)  # the class stays in sight while the matrix scrolls
    page.locator("#unusable .enlarge").tap()
    assert page.locator("#enlarged img").bounding_box()["width"] == 320
