"""Runs the tutorial, puts each command's output below it, and makes its pictures."""

import io
import re
import shutil
import tempfile
from pathlib import Path

import av
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.tutorial import BLOCK, PAGE, commands_in, follow
from tests.web.browsing import QUIET

PICTURES, WIDTH = PAGE.parent / "pictures", 1100
SERVED = {"edge-infer": ("live.jpg", 640), "edge-report": ("review.jpg", 800)}
WRITTEN = {
    "report.html": ("../report.png", 1300),
    "jobs.html": ("work-list.jpg", 800),
    "register.html": ("register.jpg", 800),
}
FRAMES_WITH_A_DEFECT = (7, 17, 38)
TIMINGS = re.compile(r"(?m)^\d+ frames in .*\n| About \S+ left\.|^\d+ of \d+ done after .*\n")
REPEATED_SUMMARY = re.compile(r"(?ms)^Survey .*")


def save(picture, name):
    picture = picture.convert("RGB")
    if name.endswith(".png"):
        picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE)
    picture.save(PICTURES / name, optimize=True, quality=85)


def photograph(url, name, height, part=None):
    with browser.new_page(viewport={"width": WIDTH, "height": height}) as page:
        page.goto(url)
        page.wait_for_timeout(6000)  # until the charts are drawn and the live view has settled
        save(Image.open(io.BytesIO((page.locator(part).last if part else page).screenshot())), name)


def save_frames(video):
    with av.open(video) as opened:
        frames = [each.to_image() for number, each in enumerate(opened.decode()) if number in FRAMES_WITH_A_DEFECT]
    sheet = Image.new("RGB", (3 * 480 + 2 * 8, 270), "white")
    for number, frame in enumerate(frames):
        sheet.paste(frame.resize((480, 270)), (number * 488, 0))
    save(sheet, "frames.jpg")


def transcript(block):
    lines = []
    for command in commands_in(block[0]):
        output = follow(command, folder, lambda name, url: photograph(url, *SERVED[name]))
        output = REPEATED_SUMMARY.sub("", output) if command.startswith("edge-report") else output
        lines += [f"$ {command}\n", TIMINGS.sub("", output).replace(f"{folder}/", "")]
    return "".join(lines)


PICTURES.mkdir(exist_ok=True)
with tempfile.TemporaryDirectory() as work, sync_playwright() as playwright:
    folder = Path(work).resolve()
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    PAGE.write_text(BLOCK.sub(transcript, PAGE.read_text("utf-8")), "utf-8")
    save_frames(folder / "recordings/latest.mp4")
    for file, picture in WRITTEN.items():
        photograph((folder / file).as_uri(), *picture)
    photograph((folder / "jobs.html").as_uri(), "job.jpg", 800, part=".job")
