import contextlib
import importlib.util
import json
import random
import zipfile

import pytest
import shapefile

from edge.core.chainage import FORMS, KM_METRES, parse_chainage, readings
from edge.core.fix import metres_per_degree
from edge.input.centreline.line import read_centreline
from engines.errors import RailedgeError
from tests.helpers import mutations

MILE, YARD, CHAIN, FOOT = 1609.344, 0.9144, 20.1168, 0.3048
WGS_84 = 'GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]]]'
GPX = '<gpx version="1.1"><rte><rtept lat="48" lon="11"/><rtept lat="48.002" lon="11"/></rte></gpx>'


@pytest.mark.parametrize(
    "text, expected",
    [
        ("lat,lon,chainage\n48,11,12+000\n48.002,11,12+220\n", 12110),
        ("\ufeffLine 4\r\n\r\nLatitude;Longitude;km\r\n48,000;11,0;12,22\r\n48,002;11,0;12\r\n;;\r\n", 12110),
        ("LON\tLAT\tChainage (m)\n11\t48\t12000\n11\t48.0005\t\n11\t48.002\t12220\n", 12110),
        ("lat,lon,km\n48,11,1\n48.0005,11,1.055\n48.0005,11,2\n48.002,11,2.165\n", 2055),
        ("lat,lon\n48,11\n48.002,11\n", 611.2),
        (GPX, 611.2),
        ('{"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[11, 48], [11, 48.002]]}}', 611.2),
    ],
)
def test_chainage_from_a_centreline(tmp_path, text, expected):
    (tmp_path / "line").write_bytes(text.encode())
    line = read_centreline(str(tmp_path / "line"), start_m=500, direction=1)
    assert line.chainage(48.001, 11.00005) == pytest.approx(expected, abs=0.1)
    assert line.chainage(48.001, 11.01) is None and line.chainage(48.003, 11) is None


@pytest.mark.parametrize(
    "text, cause",
    [
        ("a,b\n1,2\n", "no header row"),
        ("lat,lon\n48,11\n48.1,east\n", "line 3"),
        ("lat,lon\n48,11\n#DIV/0!,11\n48.1,11\n", "line 3"),
        ("lat,lon\n48,0,11,0\n48,1,11,0\n", "more cells"),
        ("lat,lon\n5300000,690000\n5300100,690000\n", "in degrees"),
        ("lat,lon,km\n48,11,1\n48.002,11,9\n", "neither as metres nor as kilometres"),
    ],
)
def test_a_doubtful_centreline_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "line").write_text(text)
    with pytest.raises(RailedgeError, match=cause):
        read_centreline(str(tmp_path / "line"), 0, 1)


def north(metres):
    return 48 + metres / metres_per_degree(48)[1]


def table(heading, posts):
    return f"lat,lon,{heading}\n" + "".join(f"{north(metres):.8f},11,{text}\n" for metres, text in posts)


def read(tmp_path, content, name="line"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_centreline(str(tmp_path / name), 0, 1)


@pytest.mark.parametrize(
    "heading, posts, first_m, shown",
    [
        ("chainage", [(0, "K12+000"), (1000, "K13+000")], 12000, "12+100"),
        ("chainage", [(0, "DK12+000"), (1000, "km 13.0")], 12000, "12+100"),
        ("chainage", [(0, "12+50"), (1000, "13+50")], 12050, "12+150"),
        ("station", [(0, "100+00"), (1000 * FOOT, "110+00")], 3048, "103+28"),
        ("station", [(0, "Sta. 100+50.5"), (1000 * FOOT, "Sta. 110+50.5")], 10050.5 * FOOT, "103+79"),
        ("station", [(0, "10000"), (1000 * FOOT, "11000")], 3048, "103+28"),
        ("station", [(0, "12+50"), (200, "14+50")], 1250, "13+50"),
        ("chainage", [(0, "12m 0440y"), (880 * YARD, "12m 1320y")], 12.25 * MILE, "12m 0549y"),
        ("chainage", [(0, "12+0440"), (880 * YARD, "12+1320")], 12.25 * MILE, "12m 0549y"),
        ("chainage", [(0, "12+440"), (MILE, "13+440"), (1.25 * MILE, "13+880")], 12.25 * MILE, "12m 0549y"),
        ("mileage", [(0, "12.044"), (880 * YARD, "12.132"), (0.75 * MILE, "13")], 12.25 * MILE, "12m 0549y"),
        ("miles,yards", [(0, "12,440"), (880 * YARD, "12,1320")], 12.25 * MILE, "12m 0549y"),
        ("miles,yards", [(0, "12.0,440.0"), (880 * YARD, '12,"1,320"')], 12.25 * MILE, "12m 0549y"),
        ("Chainage (yards)", [(0, "21560"), (880 * YARD, "22440")], 12.25 * MILE, "12m 0549y"),
        ("chainage", [(0, "12 mi 20 ch"), (60 * CHAIN, "13M 00C")], 12.25 * MILE, "12m 25.0ch"),
        ("mileage", [(0, "12.2"), (40 * CHAIN, "12.6"), (60 * CHAIN, "13")], 12.25 * MILE, "12m 25.0ch"),
        ("Miles,Chains", [(0, "12,20"), (60 * CHAIN, "13,")], 12.25 * MILE, "12m 25.0ch"),
        ("milepost", [(0, "12.25"), (MILE, "13.25")], 12.25 * MILE, "MP 12.312"),
        ("chainage", [(0, "12"), (MILE, "13")], 12 * MILE, "MP 12.062"),
        ("km", [(0, "12.5"), (500, "")], 12500, "12+600"),
    ],
)
def test_chainage_is_read_and_shown_in_the_railways_own_form(tmp_path, caplog, heading, posts, first_m, shown):
    line = read(tmp_path, table(heading, posts))
    metres = line.chainage(north(100), 11)
    assert (metres, line.form.format(metres)) == (pytest.approx(first_m + 100, abs=0.1), shown)
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize(
    "heading, posts, cause",
    [
        ("chainage", [(0, "1000"), (1000 * YARD, "2000")], "better as yards"),
        ("mileage", [(0, "12.2"), (MILE, "13.2")], "both as"),
        ("station", [(0, "100+50"), (500, "")], "several things"),
        ("chainage", [(0, "12"), (500, "")], "no unit"),
        ("chainage", [(0, "12+000"), (500, "soon")], "line 3"),
    ],
)
def test_chainage_that_is_in_doubt_is_refused(tmp_path, heading, posts, cause):
    with pytest.raises(RailedgeError, match=cause):
        read(tmp_path, table(heading, posts))


def test_a_post_that_does_not_fit_its_distances_is_named(tmp_path, caplog):
    read(tmp_path, table("km", [(0, "12+000"), (1000, "13+000"), (2000, "14+000"), (3000, "51+000")]))
    assert "14+000 and 51+000 lie 1000 m apart" in caplog.text


def test_what_is_shown_reads_back():
    assert [KM_METRES.format(m) for m in (12345.2, 999.7, 5, -12)] == ["12+345", "1+000", "0+005", "-0+012"]
    chance = random.Random(0)
    for form in list(FORMS.values()) * 200:
        metres = chance.uniform(-2000, 900_000)
        assert readings(form.format(metres))[form.name].metres == pytest.approx(metres, abs=1.01), form


@pytest.mark.parametrize(
    "text, metres",
    [("12+345", 12345), ("0", 0), ("Sta 100+00", 3048), ("1m 10ch", 90 * CHAIN), ("MP 2", 2 * MILE), ("1,5 km", 1500)],
)
def test_a_start_chainage_in_any_form(text, metres):
    assert parse_chainage(text).metres == pytest.approx(metres)


@pytest.mark.parametrize("text", ["100+00", "12+0880", "12m", "12.5", "12m 1800y", ""])
def test_a_start_chainage_that_is_in_doubt_is_refused(text):
    with pytest.raises(RailedgeError, match="like 12"):
        parse_chainage(text)


def geojson(*lines, posts=(), **more):
    features = [{"geometry": {"type": "LineString", "coordinates": [[11, north(m)] for m in line]}} for line in lines]
    features += [{"geometry": {"type": "Point", "coordinates": [11.0001, north(m)]}, "properties": p} for m, p in posts]
    return json.dumps({"type": "FeatureCollection", "features": features, **more})


def kml(*posts):
    line = f"<Placemark><LineString><coordinates>\n11,48,0 11,{north(1000)},0\n</coordinates></LineString></Placemark>"
    point = "<Placemark><name>{1}</name><Point><coordinates>11, {0}</coordinates></Point></Placemark>".format
    points = "".join(point(north(metres), name) for metres, name in posts)
    return f'<?xml version="1.0" encoding="UTF-8"?><kml xmlns="http://www.opengis.net/kml/2.2">{line}{points}</kml>'


OSM = f"""<osm version="0.6"><node id="1" lat="48" lon="11"/><node id="3" lat="{north(1000)}" lon="11"/>
<node id="2" lat="{north(500)}" lon="11"><tag k="railway:position" v="12.5"/></node><node id="4" lat="48" lon="12"/>
<way id="7"><nd ref="2"/><nd ref="3"/><tag k="railway" v="rail"/></way><way id="9"><nd ref="1"/><nd ref="4"/></way>
<way id="8"><nd ref="1"/><nd ref="2"/><tag k="railway" v="rail"/></way></osm>"""
MILESTONES = [(900, {"railway:position": "12.9"}), (100, {"railway:position": "12.1"}), (400, {"name": "Bridge"})]
MEASURED = {"type": "LineString", "coordinates": [[11, 48, 0, 12000], [11, north(1000), 0, 13000]]}
LINES = {
    "ways out of order": (geojson([600, 1000], [0, 300], [300, 600]), 222),
    "a way drawn backwards": (geojson([300, 0], [300, 1000]), 222),
    "milestones": (geojson([0, 1000], posts=MILESTONES), 12222),
    "milestones against the line": (geojson([1000, 0], posts=MILESTONES), 12222),
    "milestones in miles": (geojson([0, 1000], posts=[(0, {"railway:position": "mi:2.0"})]), 2 * MILE + 222),
    "posts under a longer heading": (
        geojson([0, 1000], posts=[(0, {"KM_VALUE": 12}), (900, {"km_post": 12.9})]),
        12222,
    ),
    "posts without a line": (geojson(posts=[(m, {"km": 12 + m / 1000}) for m in (500, 0, 1000)]), 12222),
    "M values": (json.dumps(MEASURED), 12222),
    "KML": (kml(), 222),
    "KML of ArcGIS": (kml().replace("<Placemark>", '<Placemark xsi:schemaLocation="a b">'), 222),
    "KML with posts": (kml((0, "km 12"), (1000, "13+000"), (500, "7")), 12222),
    "KML with numbered posts": (kml((0, "12"), (1000, "13")), 12222),
    "KML with other numbered points": (kml((0, "1"), (70, "2")), 222),
    "OSM": (OSM, 12222),
    "X and Y": (f"X,Y,chainage\n11,48,12000\n11,{north(1000)},13000\n", 12222),
}


@pytest.mark.parametrize("name", LINES)
def test_lines_and_posts_from_gis_programs(tmp_path, name):
    assert read(tmp_path, LINES[name][0]).chainage(north(222), 11) == pytest.approx(LINES[name][1], abs=0.1)


def test_kml_in_any_encoding(tmp_path):
    content = kml((0, "km 12"), (300, "Br\u00fccke")).replace("UTF-8", "ISO-8859-1").encode("latin-1")
    assert read(tmp_path, content).chainage(north(222), 11) == pytest.approx(12222, abs=0.1)


def test_points_that_may_be_posts_are_not_passed_over_unsaid(tmp_path, caplog):
    read(tmp_path, geojson([0, 1000], posts=[(0, {"name": "Bridge"})]))
    assert "WARNING" not in caplog.text
    read(tmp_path, geojson([0, 1000], posts=[(0, {"waymark": 12, "name": "Post"}), (1000, {"waymark": 13})]))
    assert "attributes (waymark) gives the chainage" in caplog.text


def zipped(path, **members):
    with zipfile.ZipFile(str(path), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return path.read_bytes()


def write_shapefile(stem, add, system=WGS_84):
    with shapefile.Writer(str(stem)) as writer:
        writer.field("KM", "N", decimal=3)
        add(writer)
    stem.with_suffix(".prj").write_text(system)
    return {path.name: path.read_bytes() for path in stem.parent.glob(stem.name + ".*")}


def measured_line(writer):
    writer.linem([[[11, 48, 12.0], [11, north(500), 12.5]], [[11, north(500), 12.5], [11, north(1000), 13.0]]])
    writer.record(0)


def test_a_kmz_and_shapefiles_loose_or_zipped(tmp_path):
    def plain_line(writer):
        writer.line([[[11, 48], [11, north(1000)]]])
        writer.record(0)

    def posts(writer):
        for metres in (100, 900):
            writer.point(11, north(metres))
            writer.record(12 + metres / 1000)

    zipped(tmp_path / "a.kmz", doc_kml=kml((0, "12+000")))
    write_shapefile(tmp_path / "m", measured_line)
    zipped(tmp_path / "a.zip", **write_shapefile(tmp_path / "l", plain_line), **write_shapefile(tmp_path / "p", posts))
    for name in ("a.kmz", "m.shp", "m.dbf", "a.zip"):
        assert read_centreline(str(tmp_path / name), 0, 1).chainage(north(222), 11) == pytest.approx(12222, abs=0.1)
    (tmp_path / "m.prj").unlink()
    with pytest.raises(RailedgeError, match=r"shapefile without its \.prj"):
        read_centreline(str(tmp_path / "m.shp"), 0, 1)


def test_a_national_grid_is_converted_or_named(tmp_path):
    # On UTM zone 32's central meridian, 9 degrees east, the latitude of 48 degrees has this northing.
    line = {"type": "LineString", "coordinates": [[500_000, 5_316_300.22], [500_000, 5_317_300]]}
    text = json.dumps({**line, "crs": {"properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}})
    if importlib.util.find_spec("pyproj"):
        assert read(tmp_path, text).chainage(north(222), 9) == pytest.approx(222, abs=0.1)
    else:
        with pytest.raises(RailedgeError, match="Export it in WGS 84"):
            read(tmp_path, text)


@pytest.mark.parametrize(
    "content, cause",
    [
        (geojson([0, 300], [400, 900]), "do not join end to end"),
        (geojson([0, 300], [300, 900], [300, 600]), "branch at 48.00"),
        ('<!DOCTYPE kml [<!ENTITY a "b">]><kml>&a;</kml>', "entities"),
        ('{"spatialReference": {"wkid": 4326}, "features": []}', "Esri's JSON"),
        ("<LandXML/>", "LandXML"),
        (b"SQLite format 3\0", "GeoPackage. Export"),
        ("lat,lon\n".encode("utf-16"), "UTF-16"),
        (b"PK\3\4 cut", "KMZ or zip that cannot be unpacked"),
    ],
)
def test_a_refusal_names_the_real_format_or_fault(tmp_path, content, cause):
    with pytest.raises(RailedgeError, match=cause):
        read(tmp_path, content)


def test_a_line_with_swapped_axes_is_named_once(tmp_path, caplog):
    line = read(tmp_path, '{"type": "LineString", "coordinates": [[47.998, 11], [48.007, 11]]}')
    assert line.chainage(48, 11) is line.chainage(48.001, 11) is None
    assert caplog.text.count("are swapped") == 1


def test_damaged_centrelines_never_crash_a_reader(tmp_path):
    parts = write_shapefile(tmp_path / "m", measured_line)
    samples = [("line", text.encode()) for text, _ in LINES.values()]
    samples += [("line", table("miles,yards", [(0, "1,440"), (402, "1,880")]).encode()), ("m.shp", parts["m.shp"])]
    samples.append(("line", zipped(tmp_path / "a.kmz", doc_kml=kml())))
    for name, content in samples:
        for changed in mutations(content, 60):
            with contextlib.suppress(RailedgeError):
                metres = read(tmp_path, changed, name).chainage(north(222), 11)
                assert metres is None or abs(metres) < 1e15
