import math

import numpy as np
import pytest

from ou3d.core.errors import UserError
from ou3d.files.marks import marks_of_rows, read_marks, write_spots

SPOTS = [(500001.5, 6000002.25, 3.0, "red car"), (500004.0, 6000005.0, math.nan, "forêt")]


def rows(marks):
    spots = [[None if math.isnan(value) else value for value in spot] for spot in marks.spots.tolist()]
    return [(*spot, marks.names[name]) for spot, name in zip(spots, marks.spot_names, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z,class\n500001.5,6000002.25,3,red car\n500004,6000005,,forêt\n",
        "\ufeffX;Y;Z;Class\r\n500001,5;6000002,25;3;red car\r\n;;;\r\n500004;6000005;;forêt\r\n",
        'Site 4\n\nid,Label,Easting (m),Northing (m),Height\n1,"red car",500001.5,6000002.25,3\n2,forêt,500004,6000005',
        "# x y z class\n500001.5  6000002.25 3 red car\n# checked\n500004 6000005 nan forêt\n",
        'x\ty\tz\tclass\n"500001,5"\t6000002.25\t3e0\t red car \n500004\t6000005\tN/A\tforêt\t\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (path := tmp_path / "spots.csv").write_bytes(text.encode())
    assert rows(read_marks(path)) == [(500001.5, 6000002.25, 3, "red car"), (500004, 6000005, None, "forêt")]


def test_what_is_written_is_read_and_is_no_formula(tmp_path):
    spots = [*SPOTS, (0.0, -1.0, 2.0, '=SUM(1,"2")'), (0.0, 0.0, 0.0, "'tis")]
    write_spots(path := tmp_path / "spots.csv", spots)
    assert rows(read_marks(path)) == rows(marks_of_rows(spots)) and "'=SUM" in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "begin it with the line x,y,z,class"),
        (b"1,2,3,car\n", "begin it with the line x,y,z,class"),
        (b"x,y,class\n", "holds no examples"),
        (b"x,y,z\n1,2,3\n", "have no class.*--examples-class"),
        (b"x,y,class\n1,2,car\n3,4,\n", "line 3 .* has no class"),
        (b"x,y,class\n1,two,car\n", "line 2 .* 'two' for y"),
        (b"x,y,class\ninf,2,car\n", "'inf' for x"),
        (b"x,y,class\n1,5,2,5,car\n", "5 of 3 columns"),
        (b"x,y,class\n1,2,for\xeat\n", "not UTF-8"),
        ("x,y,class\n1,2,car\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_mistakes_in_a_table(tmp_path, content, message):
    (path := tmp_path / "spots.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_marks(path)


@pytest.mark.parametrize("given", [[], [(1, 2)], [(1, 2, 3)], [("a", 2, "car")], 5, [(1, 2, 3, 4, "car")]])
def test_mistakes_in_rows(given):
    with pytest.raises(UserError, match="give rows such as"):
        marks_of_rows(given)


def write_layer(path, shapes, fields, **options):
    raw, shapely = pytest.importorskip("pyogrio.raw"), pytest.importorskip("shapely")
    columns, geometry = [np.array(each, object) for each in fields.values()], shapely.to_wkb(shapely.from_wkt(shapes))
    raw.write(path, geometry, columns, list(fields), geometry_type="Unknown", crs="EPSG:2154", **options)
    return path


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
def test_a_layer_of_points_and_polygons(tmp_path, suffix):
    two = "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((5 5, 6 5, 6 6, 5 5)))"
    shapes = ["POINT Z (1 2 3)", "POINT Z (4 5 0)", two, "POINT (7 8)", None]
    marks = read_marks(write_layer(tmp_path / f"a{suffix}", shapes, {"Class": ["car", "tree", "roof", None, "car"]}))
    assert rows(marks) == [(1, 2, 3, "car"), (4, 5, None, "tree")]
    assert [marks.names[name] for name in marks.area_names] == ["roof", "roof"] and "2154" in marks.crs


def test_mistakes_in_a_layer(tmp_path):
    footprints = write_layer(tmp_path / "a.gpkg", ["POLYGON ((0 0, 1 0, 1 1, 0 0))"], {"owner": ["town"]})
    assert read_marks(footprints, "building").names == ("building",)
    (tmp_path / "c.gpkg").write_bytes(footprints.read_bytes()[:2000])
    lines = write_layer(tmp_path / "b.gpkg", ["LINESTRING (0 0, 1 1)"], {"class": ["fence"]})
    for path, message in (footprints, "--examples-class"), (lines, "LineString"), (tmp_path / "c.gpkg", "cannot be"):
        with pytest.raises(UserError, match=message):
            read_marks(path)
    with pytest.raises(UserError, match="2 layers"):
        read_marks(write_layer(footprints, ["POINT (0 0)"], {"class": ["car"]}, layer="more"))
