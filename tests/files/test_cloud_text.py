"""Text files as people save them."""

import numpy as np
import pytest

from ou3d.core.errors import UserError
from ou3d.files import clouds
from ou3d.files.clouds import Labels, Reading

XYZ, RGB = [[1.5, 2.25, -3.0], [4.5, 5.0, 6.125]], [[10, 20, 30], [200, 100, 0]]
ROWS = "1.5,2.25,-3,10,20,30\n4.5,5,6.125,200,100,0\n"
HEADER = "x,y,z,red,green,blue\n"
FORMS = {
    "clean": HEADER + ROWS,
    "no header": ROWS,
    "spaces": ROWS.replace(",", "   "),
    "spaces after commas": (HEADER + ROWS).replace(",", ", "),
    "tabs": (HEADER + ROWS).replace(",", "\t"),
    "decimal commas": (HEADER + ROWS).replace(",", ";").replace(".", ","),
    "decimal commas and spaces": ROWS.replace(",", " ").replace(".", ","),
    "windows": "\ufeff" + (HEADER + ROWS).replace("\n", "\r\n"),
    "title": "Survey of 12 May 2024\n\n" + HEADER + ROWS,
    "count": "2\n" + ROWS,
    "blank rows": HEADER + ROWS.replace("\n", "\n\n,,,,,\n"),
    "trailing commas": (HEADER + ROWS).replace("\n", ",\n"),
    "cloudcompare": "//X,Y,Z,R,G,B\n2\n" + ROWS,
    "reordered": "Note,BLUE,Green,Red,Elevation (m),Northing,Easting\n"
    + '"a, b",30,20,10,-3,2.25,1.5\nc,0,100,200,6.125,5,4.5',
    "normals first": "1.5 2.25 -3 0 0 1 10 20 30\n4.5 5 6.125 0.6 0.8 0 200 100 0\n",
    "intensity first": "1.5 2.25 -3 -900 10 20 30\n4.5 5 6.125 12 200 100 0\n",
}


def saved(tmp_path, text, name="points.csv"):
    (path := tmp_path / name).write_bytes(text.encode())
    return path


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cloud_and_can_be_labelled(tmp_path, form):
    source, target = saved(tmp_path, FORMS[form]), tmp_path / "out.csv"
    clouds.write_labelled(source, target, Labels(np.array([1, 0]), np.array([0.5, 0]), ("tree",)))
    for cloud in map(clouds.read_cloud, (source, target)):
        assert cloud.xyz.tolist() == XYZ and cloud.rgb.tolist() == RGB


def test_pts_with_several_scans(tmp_path):
    text = "1\n1.5 2.25 -3 5 10 20 30\n1\n4.5 5 6.125 9 200 100 0\n"
    cloud = clouds.read_cloud(saved(tmp_path, text, "a.pts"))
    assert (cloud.xyz.tolist(), cloud.rgb.tolist(), cloud.intensity.tolist()) == (XYZ, RGB, [5, 9])
    with pytest.raises(UserError, match="promises 10 points"):
        clouds.read_cloud(saved(tmp_path, "9" + text[1:], "a.pts"))


def test_the_users_dialect_and_words_come_back(tmp_path):
    source = saved(tmp_path, 'X (ft);Y (ft);Z (ft);Name\n1,5;2,5;3,5;"oak; old"\n')
    clouds.write_labelled(source, target := tmp_path / "out.csv", Labels(np.ones(1), np.full(1, 0.5), ("tree",)))
    assert target.read_text().splitlines()[1] == '1,5;2,5;3,5;"oak; old";1;0,5'
    assert clouds.read_cloud(source).unit == "foot"


@pytest.mark.parametrize("blank", ["", "nan", "#N/A"])
def test_a_row_without_a_coordinate_keeps_its_place(tmp_path, blank):
    assert clouds.read_cloud(saved(tmp_path, f"{blank},2,3\n4,5,6\n")).usable.tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5 0.5 0.5 10 20 30 40\n", "colour could start in column 4 or 5"),
        ("1,10.5,20.5,3.5\n2,11.5,21.5,3.5\n3,12.5,22.5,3.5\n", "x or a point number"),
        ("a,b,c\n1,2,3\n", "does not say which is x"),
        ("x,y,z\n1,5,2,5,3,5\n", "names 3 of its 6 columns"),
        (HEADER + ROWS + "7,8", "line 4 .* 2 of 6 columns"),
        (HEADER + ROWS + "1,2,3,4,5,6,7", "line 4 .* 7 of 6 columns"),
        (HEADER + "1.5m,2,3,4,5,6\n" + ROWS, "line 2 .* '1.5m'"),
    ],
)
def test_doubt_is_named_and_never_guessed(tmp_path, text, message):
    with pytest.raises(UserError, match=f"{message}.*--columns"):
        clouds.read_cloud(saved(tmp_path, text))


def test_columns_settle_it(tmp_path):
    path, reading = saved(tmp_path, "1,20.5,10.5,3.5,2\n2,21.5,11.5,3.5,6\n"), Reading(columns="_,y,x,z,class")
    assert clouds.read_cloud(path, reading).xyz[0].tolist() == [10.5, 20.5, 3.5]
    assert clouds.read_classification(path, reading).tolist() == [2, 6]
