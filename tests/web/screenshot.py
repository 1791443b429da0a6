"""The README's picture. Argument: the file to write."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.edge.track import tops, view, write_run
from tests.helpers import run
from tests.web.browsing import QUIET

RAIL = "...D......S.....J......D...........S..D.......J.....S....."
DARK = range(56, 66)

with tempfile.TemporaryDirectory() as work, sync_playwright() as playwright:
    rows, survey, report = tops(RAIL, 192), Path(work, "demo"), Path(work, "report.html")
    frames = [view([RAIL], top) * np.uint8(number not in DARK) for number, top in enumerate(rows)]
    names = "--line", "Rendered rail", "--track", "Up", "--rail", "left", "--start-chainage", "12+300"
    run("edge-infer", write_run(Path(work, "demo.avi"), frames, rows), "--out", survey, *names)
    run("edge-report", survey, "--html", report)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    page = browser.new_page(viewport={"width": 1140, "height": 1310})
    page.goto(report.as_uri())
    page.wait_for_selector("#strip .point", state="attached")
    page.screenshot(path=sys.argv[1])
Image.open(sys.argv[1]).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(sys.argv[1], optimize=True)
