import functools
import json
import operator
import os
import pty
import random
import re
import socket
import subprocess
import threading
import time

import pytest
from PIL import Image

from edge.core.fix import Fix, Track
from edge.input.demo import render_tile
from edge.input.position.files import read_positions
from edge.input.position.live import LiveReceiver
from edge.input.position.locator import iso_time
from edge.input.position.nmea import read_nmea
from engines.errors import RailedgeError
from tests.edge.test_camera import read_until
from tests.helpers import errors, ffmpeg, json_lines, program, run, shared, start

START = 1809421200  # 2027-05-04T09:00:00Z


def sentence(body):
    return f"${body}*{functools.reduce(operator.xor, body.encode()):02X}\r\n"


def nmea_second(utc, north_minutes=0.0, valid=True):
    clock, date = (time.strftime(form, time.gmtime(utc)) for form in ("%H%M%S", "%d%m%y"))
    clock += f"{utc % 1:.2f}"[1:]
    place = f"48{north_minutes:08.5f},N,01100.00000,E"
    return sentence(f"GPGGA,{clock},{place},{int(valid)},08,0.9,500.0,M,46.9,M,,") + sentence(
        f"GPRMC,{clock},{'A' if valid else 'V'},{place},10.0,0.0,{date},,,{'A' if valid else 'N'}"
    )


def test_every_real_file_gives_its_first_fix_or_says_that_it_has_none():
    folder = shared("telemetry")
    rows = [line.split("|") for line in (folder / "SOURCES.md").read_text("utf-8").splitlines() if line[:3] == "| `"]
    assert len(rows) >= 21
    for _, name, _, _, first, notes, _ in rows:
        done = run("edge-doctor", "--positions", folder / name.strip(" `"), "--json")
        found, numbers = json.loads(done.stdout), [float(number) for number in re.findall(r"-?\d+\.\d+", first)]
        if not numbers:
            assert (found["fixes"], found["first"]) == (0, None) and "holds no position" in done.stderr
            continue
        for key, expected in (("first", numbers[:2]), ("first_timed", numbers[-2:])):
            assert [found[key]["latitude"], found[key]["longitude"]] == pytest.approx(expected, abs=1e-6), name
        stated = re.search(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)[.\d]*Z", notes)
        assert not stated or found["first_timed"]["utc"].startswith("T".join(stated.groups())), name


@pytest.mark.parametrize("name, fixes", [("dji_ends_mid_line.SRT", 4), ("dji_mavic_pro_lost_fix.SRT", 104)])
def test_cut_off_and_lost_cues_give_no_fix(name, fixes):
    assert sum(map(bool, read_positions(str(shared("telemetry") / name)).reports)) == fixes


def test_an_autopilots_estimate_ends_with_its_fix():
    reports = read_positions(str(shared("telemetry/mavlink2_ardusub.tlog"))).reports
    assert reports[0] and reports[-6:] == [None] * 6


def test_damaged_files_never_crash_a_reader(tmp_path):
    chance = random.Random(0)
    for path in sorted(shared("telemetry").glob("*_*")):
        for _ in range(8):
            content = bytearray(path.read_bytes()[: chance.randrange(6000)])
            for _ in range(min(len(content), 20)):
                content[chance.randrange(len(content))] = chance.choice(b"\x00\xff09,.-*$<\n")
            (tmp_path / path.name).write_bytes(content)
            try:
                reports = read_positions(str(tmp_path / path.name)).reports
            except RailedgeError:
                continue
            assert all(abs(fix.latitude) < 90 and (fix.latitude or fix.longitude) for fix in reports if fix)


def test_gpsds_reports_as_one_array(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{"class": "TPV", "mode": 3, "lat": "48.5", "lon": 11}], indent=1))
    assert read_positions(str(tmp_path / "a.json")).reports == [Fix(None, 48.5, 11)]


def test_nmea_crosses_midnight_and_drops_wrong_checksums():
    midnight = START + 15 * 3600
    lines = nmea_second(midnight - 1).splitlines() + nmea_second(midnight).splitlines()[:1]
    lines.append(nmea_second(midnight + 1).splitlines()[0].replace("01100", "01200"))
    times = [iso_time(fix.time) for fix in read_nmea(lines)]
    assert times == ["2027-05-04T23:59:59.000Z"] * 2 + ["2027-05-05T00:00:00.000Z"]


@pytest.mark.parametrize(
    "moment, latitude", [(-1, None), (0.5, 0.5), (1.5, None), (3.25, 3.25), (10, None), (21.5, 21.5), (23, None)]
)
def test_a_position_is_never_stale_nor_drawn_across_a_hole(moment, latitude):
    fix = Track([None if t is None else Fix(t, t, 11) for t in (0, 1, None, 3, 4, 20, 21)]).at(moment)
    assert (fix and fix.latitude) == latitude


def test_a_video_is_matched_to_a_log_by_its_start(video, tmp_path):
    log = tmp_path / "a.nmea"
    log.write_text("".join(nmea_second(START + second, 0.006 * second) for second in range(10)))

    def seconds_north(*arguments, code=0):
        done = run("edge-infer", *arguments, "--positions", log, "--json", code=code)
        return [line["latitude"] and round((line["latitude"] - 48) * 1e4, 1) for line in json_lines(done)[15::30]], done

    assert seconds_north(video, "--start-time", "log")[0] == [0.5]
    assert seconds_north(video, "--start-time", "2027-05-04T11:00:02+02:00", "--clock-offset", "-1")[0] == [1.5]
    ffmpeg("-i", video, "-c", "copy", "-metadata", "creation_time=2027-05-04T09:00:04Z", tmp_path / "dated.mp4")
    assert seconds_north(tmp_path / "dated.mp4")[0] == [4.5]
    assert seconds_north(video, tmp_path / "dated.mp4", "--start-time", "log")[0] == [0.5, 1.5]
    (tmp_path / "part2.mp4").write_bytes((tmp_path / "dated.mp4").read_bytes())
    assert seconds_north(tmp_path / "dated.mp4", tmp_path / "part2.mp4")[0] == [4.5, 5.5]
    (tmp_path / "broken.mp4").write_bytes(b"no index")
    after_a_broken_part = video, tmp_path / "broken.mp4", tmp_path / "part2.mp4", "--start-time", "log"
    assert seconds_north(*after_a_broken_part, code=1)[0] == [0.5, None]
    unplaced, done = seconds_north(video, code=1)
    assert unplaced == [None] and "Give --start-time" in errors(done)[0]


def test_photos_give_their_own_position():
    names = ("gps_phone.jpg", "gps_dji_xmp.jpg", "gps_empty.jpg")
    lines = json_lines(run("edge-infer", *(shared("images") / name for name in names), "--json"))
    found = [value for line in lines for value in (line["latitude"], line["longitude"])]
    assert (
        found[:4] == pytest.approx([50.299603, 14.820294, 47.354184, 10.191316], abs=1e-6) and found[4:] == [None] * 2
    )


def test_a_photo_is_matched_to_a_log_only_when_its_zone_is_known(tmp_path):
    (tmp_path / "a.nmea").write_text("".join(nmea_second(START + second, 0.006 * second) for second in range(10)))
    for name, zone in (("zoned.jpg", {0x9011: "+02:00"}), ("local.jpg", {})):
        exif = Image.Exif()
        exif[0x8769] = {0x9003: "2027:05:04 11:00:03", **zone}
        Image.fromarray(render_tile("", 0)).save(str(tmp_path / name), exif=exif.tobytes())

    def latitude(name, *options, code=0):
        done = run("edge-infer", tmp_path / name, "--positions", tmp_path / "a.nmea", "--json", *options, code=code)
        return json_lines(done)[0]["latitude"]

    assert latitude("zoned.jpg") == latitude("local.jpg", "--clock-offset=-7200") == 48.0003
    assert latitude("local.jpg", code=1) is None


class Receiver(threading.Thread):
    """NMEA on a pseudo-terminal, five times a second."""

    def __init__(self):
        super().__init__(daemon=True)
        self._master, self._slave = pty.openpty()
        self.port, self.state = os.ttyname(self._slave), "fix"
        os.chmod(self.port, 0o666)
        self.start()

    def run(self):
        began = time.monotonic()
        for tick in range(600):
            time.sleep(max(0.0, began + tick / 5 - time.monotonic()))
            if self.state == "off":
                return
            os.write(self._master, nmea_second(START + tick / 5, 0.001 * tick, self.state == "fix").encode())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.parametrize("through", ["serial port", "gpsd"])
def test_a_live_receiver_places_frames_until_it_loses_its_fix(video, through):
    receiver, port, daemon = Receiver(), free_port(), None
    if through == "gpsd":
        daemon = subprocess.Popen([program("gpsd"), "-N", "-n", "-b", "-S", str(port), receiver.port])
    source = f"gpsd://127.0.0.1:{port}" if daemon else receiver.port
    process = start("edge-infer", "--camera", video, "--positions", source, "--json")
    try:
        first = read_until(process, lambda line: line["latitude"])
        later = read_until(process, lambda line: line["latitude"] and line["time_s"] > first["time_s"] + 1)
        speed = (later["latitude"] - first["latitude"]) * 60 / (later["time_s"] - first["time_s"])
        assert speed == pytest.approx(0.005, rel=0.3) and later["longitude"] == pytest.approx(11)
        for state in ("no fix", "fix", "off"):
            receiver.state = state
            changed = read_until(process, lambda line, state=state: bool(line["latitude"]) == (state == "fix"))
            assert changed["time_s"] - later["time_s"] < 5
            later = changed
    finally:
        receiver.state = "off"
        for each in filter(None, (process, daemon)):
            each.kill()


def test_an_autopilot_on_udp():
    from pymavlink.dialects.v10 import common

    port, link = free_port(), common.MAVLink(None, srcSystem=1)
    receiver, fix = LiveReceiver(f"mavlink:udp:127.0.0.1:{port}", 5), None
    with socket.socket(type=socket.SOCK_DGRAM) as autopilot:
        for _ in range(100):
            message = link.gps_raw_int_encode(0, 6, -335000000, 1510000000, 0, 1, 1, 0, 0, 12)
            autopilot.sendto(message.pack(link), ("127.0.0.1", port))
            time.sleep(0.1)
            fix = receiver.at(time.perf_counter())[0]
            if fix:
                break
    receiver.close()
    assert fix[1:] == (-33.5, 151.0, "rtk")
