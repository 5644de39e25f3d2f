"""PLY clouds, and meshes of every format."""

import struct

import laspy
import numpy as np
import pytest
import trimesh
from PIL import Image

from ou3d.files import clouds
from ou3d.files.clouds import Labels, Reading

ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
SQUARE = [(0, 0, 0), (2, 0, 0), (2, 2, 0), (0, 2, 0)]
RED, BLUE = [255, 0, 0], [0, 0, 255]


def encode(encoding, rows):
    """Rows of (struct format, values)."""
    if encoding == "ascii":
        return "".join(" ".join(map(str, values)) + "\n" for _, values in rows).encode()
    return b"".join(struct.pack(ORDERS[encoding] + layout, *values) for layout, values in rows)


def write_ply(path, encoding, header, rows):
    path.write_bytes(f"ply\nformat {encoding} 1.0\n{header}\nend_header\n".encode() + encode(encoding, rows))
    return path


def vertex_header(count, **properties):
    properties = {"x": "double", "y": "double", "z": "double"} | properties
    return "\n".join([f"element vertex {count}", *(f"property {kind} {name}" for name, kind in properties.items())])


@pytest.mark.parametrize("encoding", ORDERS)
def test_everything_around_the_labels_comes_back(tmp_path, encoding):
    before, after = [("B2h", (2, -1, 5))], [("B3i", (3, 0, 1, 2)), ("B4i", (4, 0, 1, 2, 3))]
    points = [(500000.123456 + x, 5700000.654321 + y, 0.1, -7) for x, y, _ in SQUARE]
    header = "comment made in Zürich\nelement camera 1\nproperty list uchar short view\n"
    header += vertex_header(4, quality="char") + "\nelement face 2\nproperty list uchar int vertex_indices"
    source = write_ply(tmp_path / "in.ply", encoding, header, before + [("3db", point) for point in points] + after)
    clouds.write_labelled(source, target := tmp_path / "out.ply", Labels(np.ones(4), np.full(4, 0.5), ("solar panel",)))

    header = header.replace("element camera", "comment ou3d_class_1=solar%20panel\nelement camera")
    header = header.replace("element face", "property ushort ou3d_label\nproperty float ou3d_score\nelement face")
    rows = before + [("3dbHf", (*point, 1, 0.5)) for point in points] + after
    assert target.read_bytes() == write_ply(tmp_path / "expected.ply", encoding, header, rows).read_bytes()


@pytest.mark.parametrize("field", ["class", "label", "scalar_Classification"])
def test_float_colour_and_class_fields(tmp_path, field):
    header = vertex_header(2, r="float", g="float", b="float", **{field: "float"})
    rows = [("3d4f", (0, 0, 0, 1, 0.2, 0, 7)), ("3d4f", (1, 1, 1, 0, 0, 1, -1))]
    path = write_ply(tmp_path / "in.ply", "binary_little_endian", header, rows)
    cloud = clouds.read_cloud(path)
    assert cloud.rgb.tolist() == [[255, 51, 0], BLUE] and cloud.usable.all()
    assert clouds.read_classification(path).tolist() == [7, -1]


def test_a_dataset_class_does_not_become_asprs_noise(tmp_path):
    header = vertex_header(1, intensity="float", **{"class": "uchar"})
    source = write_ply(tmp_path / "in.ply", "ascii", header, [("", (0, 0, 0, 0.25, 7))])
    clouds.write_labelled(source, target := tmp_path / "out.las", Labels(np.zeros(1), np.zeros(1), ()))
    assert clouds.read_cloud(target).usable.all() and clouds.read_classification(target).tolist() == [7]
    assert laspy.read(target).source_intensity.tolist() == [0.25]


@pytest.mark.parametrize("encoding", ORDERS)
@pytest.mark.parametrize("second", [(0, 2, 3), (0, 2, 3, 3)], ids=["triangles", "polygons"])
def test_samples_take_their_faces_texture_and_label(tmp_path, encoding, second):
    for name, colour in ("a 0.png", RED), ("b.png", BLUE):
        Image.new("RGB", (4, 4), tuple(colour)).save(tmp_path / name)
    header = f"comment TextureFile a 0.png\ncomment TextureFile b.png\n{vertex_header(4)}\nelement face 2\n"
    header += "property list uchar int vertex_indices\nproperty list uchar float texcoord\n"
    header += "property int texnumber\nproperty int label"
    faces = [
        (f"B{len(face)}iB{2 * len(face)}f2i", (len(face), *face, 2 * len(face), *[0.5] * 2 * len(face), number, label))
        for face, number, label in [((0, 1, 2), 1, 3), (second, 0, -1)]
    ]
    path = write_ply(tmp_path / "tile.ply", encoding, header, [("3d", corner) for corner in SQUARE] + faces)

    reading = Reading(density=100)
    cloud, classes = clouds.read_cloud(path, reading), clouds.read_classification(path, reading)
    first = cloud.xyz[:, 0] > cloud.xyz[:, 1]
    assert len(first) == 400 and first.sum() == 200
    assert np.array_equal(classes, np.where(first, 3, -1))
    assert np.array_equal(cloud.rgb, np.where(first[:, None], BLUE, RED))
    clouds.write_labelled(path, target := tmp_path / "out.ply", Labels(np.zeros(400), np.zeros(400), ()), reading)
    assert np.array_equal(clouds.read_cloud(target).xyz, cloud.xyz)

    (tmp_path / "b.png").unlink()
    assert len(clouds.read_cloud(path).xyz) == 4


@pytest.mark.parametrize(("suffix", "up"), [(".obj", "z"), (".glb", "y")])
def test_textures_are_the_right_way_up(tmp_path, suffix, up):
    texture = Image.fromarray(np.array([[RED] * 2, [BLUE] * 2], np.uint8))
    visual = trimesh.visual.TextureVisuals(uv=np.array(SQUARE)[:, :2] / 2, image=texture)
    trimesh.Trimesh(SQUARE, [(0, 1, 2), (0, 2, 3)], visual=visual).export(path := tmp_path / f"wall{suffix}")
    cloud = clouds.read_cloud(path, Reading(density=50))
    assert len(cloud.xyz) == 200 and cloud.up == up
    assert np.array_equal(cloud.rgb, np.where(cloud.xyz[:, 1:2] > 1, RED, BLUE))
    assert clouds.describe(path, Reading(density=1))["max"] == [2, 2, 0]


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".glb"])
def test_an_untextured_mesh_is_its_vertices_unless_a_density_is_given(tmp_path, suffix):
    colours = [RED, RED, [0, 0, 255], [0, 0, 255]]
    trimesh.Trimesh(SQUARE, [(0, 1, 2), (0, 2, 3)], vertex_colors=colours).export(path := tmp_path / f"a{suffix}")
    cloud = clouds.read_cloud(path)
    assert np.array_equal(cloud.xyz, SQUARE) and cloud.rgb.tolist() == colours
    blends = clouds.read_cloud(path, Reading(density=10)).rgb
    assert len(blends) == 40 and np.allclose(blends.sum(axis=1), 255, atol=1) and not blends[:, 1].any()
