"""Autopilots' logs, tables and dated NMEA."""

import contextlib
import json
import struct

import pytest

from edge.input.position.files import read_positions
from engines.errors import RailedgeError
from tests.edge.test_positions import START, nmea_second, sentence
from tests.edge.test_video_positions import ASS, clip, placed
from tests.helpers import mutations, run, shared


def read(tmp_path, content):
    (tmp_path / "log").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_positions(str(tmp_path / "log"))


@pytest.mark.parametrize(
    "name, fixes, first",
    [
        ("ardupilot.BIN", 5, [-35.362628, 149.165303, "2017-10-29T01:47:10"]),
        ("px4.ulg", 32, [63.417062, 10.408215, "2021-04-21T06:30:58"]),
    ],
)
def test_an_autopilots_own_log(name, fixes, first):
    found = json.loads(run("edge-doctor", "--positions", shared(f"cases/logs/{name}"), "--json").stdout)
    assert [found["first"]["latitude"], found["first"]["longitude"]] == pytest.approx(first[:2], abs=1e-6)
    assert (found["timed"], found["first"]["utc"][:19]) == (fixes, first[2])


def test_an_ardupilot_log_as_text_gives_its_better_receiver(tmp_path):
    formats = "FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns\n"
    formats += "FMT, 130, 27, GPS, QBBIHLL, TimeUS,I,Status,GMS,GWk,Lat,Lng\n"
    rows = "GPS, 1000, 0, 1, 0, 0, 0, 0\nGPS, 2000, 1, 6, 205218000, 2469, 48.5, 11.5\n"
    assert read(tmp_path, formats + rows * 2).reports == [(START, 48.5, 11.5, "rtk")] * 2


def test_a_newer_px4_log_has_other_names_and_coordinates_without_a_fix(tmp_path):
    def message(kind, content):
        return struct.pack("<Hc", len(content), kind) + content

    fields = b"uint64_t timestamp;uint64_t time_utc_usec;double latitude_deg;double longitude_deg;uint8_t fix_type;"
    content = (
        b"ULog\1\x12\x35\1" + bytes(8) + message(b"F", b"sensor_gps:" + fields) + message(b"A", b"\0\0\0sensor_gps")
    )
    for kind in (0, 6):
        content += message(b"D", struct.pack("<HQQddB", 0, 1, START * 10**6, 48, 11, kind))
    assert read(tmp_path, content).reports == [None, (START, 48, 11, "rtk")]


def table(header, row, delimiter=","):
    """Ten rows, half a second apart, that run north at 0.0001 degrees a second."""
    rows = [row.format(s=n // 2, ms=500 * n, f=5 * (n % 2), t=START + n / 2, lat=48 + n / 2e4) for n in range(10)]
    return "\n".join([header, *rows, ""]).replace(",", delimiter)


TABLES = {
    "Airdata": table("time(millisecond),datetime(utc),latitude,longitude", "{ms},2027-05-04 09:00:0{s},{lat},11"),
    "Litchi": table(
        "latitude,longitude,datetime(local),datetime(utc),home_latitude",
        "{lat},11,2027-05-04 11:00:0{s}.{f},2027-05-04 09:00:0{s}.{f},47",
    ),
    "a logger": table("time,lat,lon,satellites", "2027-05-04T11:00:0{s}.{f}+02:00,{lat},11,9"),
    "a phone that counts no satellites": table("time,lat,lon,satellites", "{t},{lat},11,0"),
    "a zone in the heading": table("time (UTC+2),gps.lat,gps.lon", "2027-05-04 11:00:0{s}.{f},{lat},11"),
    "a zone behind UTC": table("Date,Time (GMT-03:30),lat,lon", "2027-05-04,05:30:0{s}.{f},{lat},11"),
    "a zone after UTC": table("time,lat,lon", "2027-05-04 11:00:0{s}.{f} UTC+2,{lat},11"),
    "a zone after GMT": table("time,lat,lon", "2027-05-04 04:00:0{s}.{f} GMT-0500,{lat},11"),
    "since 1970": table("timestamp,lng,lat", "{t},11,{lat}"),
    "German": table("Date,Time (UTC),Latitude,Longitude", "04.05.2027,09:00:0{s}.{f},{lat},11", ";"),
}
LOCAL_TABLES = {
    "PhantomHelp": "sep=,\n"
    + table(
        "CUSTOM.date [local],CUSTOM.updateTime [local],OSD.latitude,OSD.longitude,HOME.latitude",
        "5/4/2027,11:00:0{s}.{f} AM,{lat},11,47",
    ),
    "an uncertain date": table("time (UTC),lat,lon", "04/05/2027 09:00:0{s}.{f},{lat},11"),
    "a receiver's local time": table("GPS time (local),lat,lon", "2027-05-04 11:00:0{s}.{f},{lat},11"),
    "elapsed time": table("time_ms,lat,lon", "{ms},{lat},11"),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_flight_log_as_a_table(tmp_path, name):
    kind, reports, is_utc = read(tmp_path, TABLES[name])
    assert (kind, is_utc) == ("csv", True)
    assert [fix[:3] for fix in reports] == [(START + n / 2, 48 + n / 2e4, 11) for n in range(10)]


@pytest.mark.parametrize("name", LOCAL_TABLES)
def test_a_table_without_a_zone_places_a_video_only_on_the_users_word(tmp_path, caplog, name):
    read(tmp_path, LOCAL_TABLES[name])
    video = clip(tmp_path / "a.mp4", 7200)
    assert placed([video], tmp_path / "log", index=3, start_time="log") == [("a.mp4", 1.5)]
    assert placed([video], tmp_path / "log") == [("a.mp4", None)] and "name no zone" in caplog.text


def test_rows_without_a_fix_give_no_position(tmp_path):
    rows = "1809421200,0,0,9\n1809421201,48,11,2\n1809421202,,,9\n1809421203,48,11,9\n"
    assert [bool(fix) for fix in read(tmp_path, "time,lat,lon,satellites\n" + rows).reports] == [False] * 3 + [True]
    stuck = "time,lat,lon,satellites\n" + "".join(f"{START + n},48,11,0\n" for n in range(4))
    assert read(tmp_path, stuck).reports == [None] * 4


@pytest.mark.parametrize(
    "header", ["LATITUDE,N/S,LONGITUDE,E/W", "GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef"]
)
def test_hemispheres_in_columns_of_their_own_give_the_signs(tmp_path, header):
    rows = f"{START},48,S,11,E\n{START + 1},48,North,11,West\n{START + 2},-48,S,-11,W\n"
    assert [fix[1:3] for fix in read(tmp_path, f"time,{header}\n{rows}").reports] == [(-48, 11), (48, -11), (-48, -11)]


ZDA = "".join(
    [
        sentence("GPGGA,235957.00,,,,,0,00,,,M,,M,,") + sentence("GPZDA,235957.00,06,01,1980,00,00"),
        nmea_second(START - 9 * 3600 - 1).splitlines(True)[0] + sentence("GNZDA,235959.00,03,05,2027,00,00"),
        nmea_second(START - 9 * 3600).splitlines(True)[0],
    ]
)


def test_nmea_is_dated_by_zda_once_it_has_a_fix(tmp_path):
    assert [fix and fix.time for fix in read(tmp_path, ZDA).reports] == [None, START - 32401, START - 32400]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"PK\3\4doc.kml", "zip archive.*KMZ"),
        (b"PK\3\4[Content_Types].xml", "spreadsheet. Save it as CSV"),
        (b"\x0e\x10\0\0\1\0\0\0.FIT", "Garmin FIT file. Convert it to GPX"),
        (b'<?xml version="1.0"?><kml/>', "KML.*--centreline"),
        (b"\xb5\x62\1\7", "UBX"),
        (b"\x9a\x51\3\0\0\0\0\0\xb4\1\x0d\0", "DJI's own flight record. Export it as CSV"),
        (b"time,lat,lon\n2027-05-04 09:00,48,11\n2027-05-04 09:00,48.1,11\n", "time to the second"),
        (b"time,lat,lon\n1809421200,480000000,110000000\n", "line 2.*in degrees"),
    ],
)
def test_a_refusal_names_the_real_format_and_a_remedy(tmp_path, content, cause):
    with pytest.raises(RailedgeError, match=cause):
        read(tmp_path, content)


def test_damaged_logs_never_crash_a_reader(tmp_path, capfd):
    samples = [(text.encode(), 80) for text in (*TABLES.values(), *LOCAL_TABLES.values(), ZDA, ASS)]
    samples += [(shared(f"cases/logs/{name}").read_bytes()[:150_000], 5) for name in ("ardupilot.BIN", "px4.ulg")]
    for content, count in samples:
        for changed in mutations(content, count):
            with contextlib.suppress(RailedgeError):
                fixes = filter(None, read(tmp_path, changed).reports)
                assert all(abs(fix.latitude) < 90 and abs(fix.time or 0) < 2**33 for fix in fixes)
    assert capfd.readouterr() == ("", "")
