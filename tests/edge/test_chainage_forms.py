import re

import pytest

from tests.edge.track import report, tops, view, write_run
from tests.helpers import run

MILE, CHAIN = 1609.344, 20.1168
STATIONS = "lat,lon,station\n48,11,100+00\n48.002741,11,110+00\n"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    marks = "...D....."
    rows = tops(marks, 128)
    frames = [view([marks], top) * (number not in (15, 16, 17)) for number, top in enumerate(rows)]
    return write_run(tmp_path_factory.mktemp("run") / "run.avi", frames, rows)


@pytest.mark.parametrize(
    "given, start_m, shown, unit",
    [
        ("12m 34ch", 12 * MILE + 34 * CHAIN, r"12m 34\.\dch", "miles"),
        (STATIONS, 3048, r"100\+[0-2]\d(?!\d)", "stations"),
    ],
    ids=["a start in chains", "a centreline in stations"],
)
def test_every_output_shows_chainage_in_the_users_form(recording, tmp_path, given, start_m, shown, unit):
    (tmp_path / "line.csv").write_text(given)
    options = ["--centreline", tmp_path / "line.csv"] if given == STATIONS else ["--start-chainage", given]
    done = run("edge-infer", recording, "--out", tmp_path / "s", *options)
    findings, stretches, _ = report(tmp_path / "s")
    assert findings and stretches
    for row in findings + stretches:
        assert re.fullmatch(shown, row["chainage"]) and 0 <= float(row["chainage_m"]) - start_m < 8
    assert all(re.fullmatch(shown, row["end_chainage"]) for row in stretches)
    files = {kind: tmp_path / f"out.{kind}" for kind in ("html", "geojson", "kml")}
    run("edge-report", tmp_path / "s", *(part for kind, path in files.items() for part in (f"--{kind}", path)))
    for text in (done.stdout + done.stderr, *(path.read_text("utf-8") for path in files.values())):
        assert findings[0]["chainage"] in text and f"{int(start_m // 1000)}+{round(start_m % 1000):03d}" not in text
    page = files["html"].read_text("utf-8")
    assert re.search(f"<dd>{shown} to {shown}</dd>", page) and re.search(f'"unit": ?"{unit}"', page)
