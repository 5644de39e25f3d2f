import logging
import struct

import numpy as np
import pytest
import torch
from PIL import Image

from ou3d.core.errors import UserError
from ou3d.files.clouds import metre_converter, read_cloud, read_labels, write_cloud
from ou3d.files.layouts import Camera, Scene, View
from ou3d.files.stage import Stage
from ou3d.photos.album import album_digest, find_photos
from ou3d.photos.views import photo_views
from ou3d.pipeline.model import Model
from ou3d.scenes import read_scene
from ou3d.settings import Picking, Preparing, Reading
from ou3d.views.projection import Projector

from . import room

CPU = torch.device("cpu")
WORDS = "floor,wall,table"
WRONG_BY = 5  # grey levels, on average; a shift of two pixels gives more


@pytest.fixture(scope="module")
def indoors(scene_of):
    return scene_of(*room.cloud()[:2], "indoor")


@pytest.fixture
def views(indoors, tmp_path):
    def make(place=tmp_path, cloud=tmp_path / "room.ply", **picking):
        picking, origin = Picking(**picking), indoors.survey.origin
        photos = find_photos(cloud, place, None, picking)
        made = photo_views(Projector(indoors, CPU), photos, lambda xyz: xyz - origin, picking.longest_side)
        return {photo.name: view for photo, view in made}

    return make


def seen(scene, view):
    projected = Projector(scene, CPU)(view.camera)
    visible = projected.visible(torch.from_numpy(view.depth))
    return projected.point[visible].numpy(), projected.pixel[visible].numpy()


def colour_error(scene, view):
    """The median gap between the colours of the visible points and of the pixels that they fall on."""
    voxel, pixel = seen(scene, view)
    assert len(voxel) > 1000
    return np.median(np.abs(scene.rgb[voxel].astype(int) - view.rgb.reshape(-1, 3)[pixel]).mean(axis=1))


@pytest.mark.parametrize("depth", [True, False])
def test_points_fall_on_their_own_colour_and_hidden_ones_are_not_seen(indoors, views, tmp_path, depth):
    room.write_export(tmp_path, depth=depth)
    made = views()
    assert list(made) == ["8", "9", "10"]
    for view, pose in zip(made.values(), room.POSES, strict=True):
        assert colour_error(indoors, view) < WRONG_BY
        projected = Projector(indoors, CPU)(view.camera)
        behind = projected.depth.numpy() - room.photograph(pose)[1].ravel()[projected.pixel] / 1000
        visible = np.isin(projected.point, seen(indoors, view)[0])
        assert visible[np.abs(behind) < 0.03].mean() > 0.85  # splats hide a rim beside each edge
        assert visible[(behind > 0.2) & (behind < projected.depth.numpy())].mean() < 0.02


def test_the_colour_check_notices_two_pixels(indoors, views, tmp_path):
    room.write_export(tmp_path, depth=False)
    np.savetxt(tmp_path / "intrinsic/intrinsic_color.txt", room.MATRIX + [[0, 0, 2], [0, 0, 2], [0, 0, 0]])
    assert min(colour_error(indoors, view) for view in views().values()) > WRONG_BY


def test_a_depth_image_hides_what_a_passer_by_stands_before(views, tmp_path):
    room.write_export(tmp_path)
    depth = np.array(Image.open(tmp_path / "depth/8.png"))
    depth[:, :64] = 400
    Image.fromarray(depth).save(tmp_path / "depth/8.png")
    assert (views()["8"].index[:, :80] == -1).all()
    assert (views(depth_images=False)["8"].index[:, :80] >= 0).mean() > 0.5


def test_lost_poses_are_skipped_before_every_nth_is_taken(views, tmp_path, caplog):
    room.write_export(tmp_path, room.POSES * 2)
    np.savetxt(tmp_path / "pose/8.txt", np.full((4, 4), -np.inf))
    (tmp_path / "pose/10.txt").write_text("-1.#INF -1.#INF -1.#INF -1.#INF\r\n" * 4)
    with caplog.at_level(logging.INFO):
        assert list(views(every=2)) == ["9", "12"]
    assert "2 of the 6 photos" in caplog.text


@pytest.mark.parametrize("size", [(1296, 968), (640, 480), (1920, 1440)])
def test_intrinsics_of_a_larger_image_are_scaled(indoors, views, tmp_path, size):
    room.write_export(tmp_path, depth=False)
    small = np.array([[130.0, 0, 79.5], [0, 124, 59.5], [0, 0, 1]]) if size[0] == 1920 else room.MATRIX
    room.photograph(room.POSES[0], small)[0].save(tmp_path / "color/8.png")
    shift = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    large = np.linalg.inv(shift) @ np.diag([*np.divide(size, room.SIZE), 1]) @ shift @ small
    np.savetxt(tmp_path / "intrinsic/intrinsic_color.txt", large)
    assert colour_error(indoors, views()["8"]) < WRONG_BY


def test_large_photos_are_shrunk(indoors, views, tmp_path):
    room.write_export(tmp_path)
    view = views(longest_side=120)["9"]
    assert view.rgb.shape == (90, 120, 3)
    assert colour_error(indoors, view) < WRONG_BY


def test_a_sens_file_is_found_in_its_scans_folder(indoors, views, tmp_path):
    (tmp_path / "scene0000_00").mkdir()
    room.write_sens(tmp_path / "scene0000_00/scene0000_00.sens")
    for place in None, tmp_path:
        made = views(place, tmp_path / "scene0000_00/scene0000_00_vh_clean_2.ply")
        assert [colour_error(indoors, view) < WRONG_BY for view in made.values()] == [True] * 3


def test_nuscenes_uses_each_sensors_own_ego_pose(indoors, views, tmp_path):
    scan = room.write_nuscenes(tmp_path, "v1.0-mini", ["scene-1", "scene-2"])[1]
    made = views(None, scan)
    assert list(made) == ["CAM_0", "CAM_1", "CAM_2"]
    assert max(colour_error(indoors, view) for view in made.values()) < WRONG_BY
    with pytest.raises(UserError, match="not a key frame"):
        views(None, scan.with_name("later.pcd.bin"))


def radial(k1=0, k2=0, p1=0, p2=0, k3=0, k4=0, k5=0, k6=0):
    def distort(x, y):
        r = np.hypot(x, y)
        factor = (1 + k1 * r**2 + k2 * r**4 + k3 * r**6) / (1 + k4 * r**2 + k5 * r**4 + k6 * r**6)
        dx, dy = 2 * p1 * x * y + p2 * (r**2 + 2 * x**2), p1 * (r**2 + 2 * y**2) + 2 * p2 * x * y
        return x * factor + dx, y * factor + dy

    return distort


def fisheye(k1=0, k2=0, k3=0, k4=0):
    def distort(x, y):
        t = np.arctan(r := np.hypot(x, y) + 1e-12)
        factor = (t + k1 * t**3 + k2 * t**5 + k3 * t**7 + k4 * t**9) / r
        return x * factor, y * factor

    return distort


COLMAP = {
    "SIMPLE_PINHOLE": (0, [130], radial, []),
    "PINHOLE": (1, [130, 118], radial, []),
    "SIMPLE_RADIAL": (2, [130], radial, [-0.18]),
    "RADIAL": (3, [130], radial, [0.3, -0.1]),
    "OPENCV": (4, [130, 118], radial, [-0.2, 0.05, 0.04, -0.03]),
    "OPENCV_FISHEYE": (5, [130, 118], fisheye, [0.1, -0.05, 0.03, 0.01]),
    "FULL_OPENCV": (6, [130, 118], radial, [0.3, 0.1, 0.01, 0.02, 0.05, 0.5, 0.1, 0.02]),
    "SIMPLE_RADIAL_FISHEYE": (8, [130], fisheye, [0]),
    "RADIAL_FISHEYE": (9, [130], fisheye, [0.1, 0.05]),
}


def write_colmap(folder, model, binary):
    code, focal, kind, terms = COLMAP[model]
    values, matrix = [*focal, 84.5, 55.5, *terms], np.array([[focal[0], 0, 84], [0, focal[-1], 55]])
    for name in "images/left", "sparse/0":
        (folder / name).mkdir(parents=True)
    text, data = "# Image list\n", struct.pack("<Q", len(room.POSES))
    for number, pose in enumerate(room.POSES):
        room.photograph(pose, matrix, distort=kind(*terms))[0].save(
            folder / "images" / (name := f"left/a {number}.png")
        )
        numbers = [*room.quaternion(inverse := np.linalg.inv(pose)), *inverse[:3, 3]]
        text += f"{number} {' '.join(map(str, numbers))} 7 {name}\n" + "1.5 2.5 -1 " * 4 * number + "\n"
        data += struct.pack("<I7dI", number, *numbers, 7) + name.encode() + b"\0"
        data += struct.pack("<Q", number) + struct.pack("<ddq", 1.5, 2.5, -1) * number
    if binary:
        cameras = struct.pack(f"<QIiQQ{len(values)}d", 1, 7, code, *room.SIZE, *values)
        (folder / "sparse/0/cameras.bin").write_bytes(cameras)
        (folder / "sparse/0/images.bin").write_bytes(data)
    else:
        (folder / "sparse/0/cameras.txt").write_text(f"# Cameras\n7 {model} 160 120 {' '.join(map(str, values))}\n")
        (folder / "sparse/0/images.txt").write_text(text)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("model", COLMAP)
def test_colmap_lenses_put_points_where_their_formula_does(indoors, views, tmp_path, model, binary):
    write_colmap(tmp_path, model, binary)
    _, focal, kind, terms = COLMAP[model]
    for view, pose in zip(views().values(), room.POSES, strict=True):
        assert colour_error(indoors, view) < WRONG_BY
        x, y, z = ((indoors.xyz + indoors.survey.origin - pose[:3, 3]) @ pose[:3, :3]).T
        u, v = np.array(kind(*terms)(x / z, y / z)) * [[focal[0]], [focal[-1]]] + [[84.5], [55.5]]
        inside = (u >= 0) & (u < 160) & (v >= 0) & (v < 120) & (z > 0.05) & (np.hypot(x, y) < 1.35 * z)
        expected, found = np.where(inside, v // 1 * 160 + u // 1, -1), np.full(len(z), -1)
        projected = Projector(indoors, CPU)(view.camera)
        found[projected.point] = projected.pixel
        assert np.mean(found == expected) > 0.999


def test_barrel_distortion_does_not_fold_far_points_into_the_image(indoors):
    rotation, position = room.POSES[0][:3, :3].T, np.array([1.5, 0.8, 0.6])
    camera = Camera(rotation, position, 130, 160, 120, False, 1, 1, distortion=(-0.3, *[0] * 7))
    x, y, z = rotation @ (indoors.xyz - position).T
    assert ((z > 0.1) & (np.abs(np.hypot(x, y) / z - 0.3**-0.5) < 0.05)).any()  # the formula puts these in the middle
    assert (np.hypot(x, y) / z)[Projector(indoors, CPU)(camera).point].max() < 0.9**-0.5 + 0.01


def test_photos_that_do_not_see_the_cloud(views, tmp_path, caplog):
    away = room.pose((0.3, 0.2, 1.4), 225, -20)
    room.write_export(tmp_path / "some", [away, *room.POSES])
    assert list(views(tmp_path / "some")) == ["9", "10", "11"]
    room.write_export(tmp_path / "none", [away], depth=False)
    room.write_export(tmp_path / "far", restate=lambda pose: pose - 3 * np.outer(pose[:, 2], [0, 0, 0, 1]))
    for place in "none", "far":
        with pytest.raises(UserError, match="none of the . photos sees the cloud"):
            views(tmp_path / place)
    room.write_export(tmp_path / "off", restate=lambda pose: pose + np.outer([-0.3, -0.3, 0.3, 0], [0, 0, 0, 1]))
    views(tmp_path / "off")
    assert "agree with the cloud on only" in caplog.text


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("pose/9.txt", None, "9.txt is missing"),
        ("pose/9.txt", b"1 2 three", "not a 4 by 4 matrix"),
        ("pose/9.txt", b"2 0 0 0\n0 2 0 0\n0 0 2 0\n0 0 0 1", "scaled or mirrored"),
        ("color/9.png", b"no image", "photo 9"),
        ("depth/9.png", b"no image", "photo 9"),
        ("intrinsic/intrinsic_color.txt", b"0 0 80\n0 0 60\n0 0 1", "focal length"),
        ("sparse/0/cameras.txt", b"7 FOV 160 120 1 1 1 1 1", "image_undistorter"),
        ("sparse/0/cameras.txt", b"7 PINHOLE 160 120 1", "cannot be read"),
        ("sparse/0/images.bin", struct.pack("<QI7dI", 2**60, 1, *[1] * 7, 7) + b"name", "cannot be read"),
        ("images/left/a 1.png", None, "a 1.png is missing"),
        ("room.sens", struct.pack("<IQ", 4, 2**63), "cannot be read"),
        ("notes.txt", b"", "holds no posed photos"),
    ],
)
def test_damage_is_named(views, tmp_path, file, content, message):
    if file.startswith(("sparse", "images")):
        write_colmap(tmp_path, "PINHOLE", file.endswith(".bin"))
    elif "/" in file:
        room.write_export(tmp_path)
    (tmp_path / file).unlink() if content is None else (tmp_path / file).write_bytes(content)
    with pytest.raises(UserError, match=message):
        views()


def test_the_recipe_follows_poses_and_pixels(tmp_path):
    room.write_export(tmp_path)

    def digest():
        return album_digest(find_photos(tmp_path / "room.ply", None, None, Picking()))

    digests = {digest(), digest()}
    np.savetxt(tmp_path / "pose/8.txt", room.POSES[1])
    digests.add(digest())
    room.photograph(room.POSES[1])[0].save(tmp_path / "color/8.png")
    assert len(digests | {digest()}) == 3


def test_the_command_takes_poses_in_the_clouds_own_unit_and_axes(ou3d, tmp_path):
    turn, offset = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]), np.array([1_600_000, 300, -9_000_000])

    def restate(pose):
        return np.block([[turn @ pose[:3, :3], (turn @ pose[:3, 3] / 0.3048 + offset)[:, None]], [pose[3]]])

    xyz, rgb, _ = room.cloud()
    write_cloud(tmp_path / "room.ply", xyz @ turn.T / 0.3048 + offset, rgb)
    room.write_export(tmp_path / "frames", restate=restate)
    options = "--from", "frames", "--scene", "indoor", "--up", "y", "--unit", "foot"
    assert ou3d("photos", "room.ply", *options, "--overlay", "check", cwd=tmp_path) == "room.views.h5\n"
    stage = Stage(tmp_path / "room.views.h5", "views")
    assert max(colour_error(stage.read("scene", Scene), view) for view in stage.each("views", View)) < WRONG_BY
    assert {file.name for file in (tmp_path / "check").iterdir()} == {"room.8.png", "room.9.png", "room.10.png"}

    room.write_export(tmp_path / "elsewhere")
    error = ou3d("photos", "room.views.h5", "--from", "elsewhere", "-o", "other.h5", cwd=tmp_path, fails=True)
    assert "none of the 3 photos sees the cloud" in error
    assert not list(tmp_path.glob("*other*"))


def test_real_photos_match_the_cloud_fused_from_them(real_data):
    path, reading = real_data / "photos/lounge/cloud.ply", Reading(up="y")
    scene, cloud = read_scene(path, reading, Preparing("indoor")), read_cloud(path, reading)
    photos, convert = find_photos(path, None, None, Picking()), metre_converter(cloud, reading)
    made = list(photo_views(Projector(scene, CPU), photos, lambda xyz: convert(xyz) - scene.survey.origin, 672))
    assert len(made) == 8
    for _, view in made:
        voxel, pixel = seen(scene, view)
        assert np.corrcoef(scene.rgb[voxel].ravel(), view.rgb.reshape(-1, 3)[pixel].ravel())[0, 1] > 0.7


def test_renders_may_join_the_photos_and_each_view_says_which_it_is(ou3d, tmp_path):
    room.write_export(tmp_path)
    write_cloud(tmp_path / "room.laz", *room.cloud(0.05)[:2])
    chained = ou3d("photos", "room.laz", "--with-renders", cwd=tmp_path)
    sources = [view.source for view in Stage(tmp_path / "room.views.h5").each("views", View)]
    assert sources[:3] == ["photo"] * 3 and set(sources[3:]) == {"render"}
    for stage in ("masks", "backproject", "fuse"):
        chained = ou3d(stage, "-", stdin=chained, cwd=tmp_path)
    ou3d("query", "-", "--classes", WORDS, "-o", "chain.laz", stdin=chained, cwd=tmp_path)
    at_once = ("segment", "room.laz", "--photos", ".", "--classes", WORDS, "-o", "once.laz", "--skip-existing")
    ou3d(*at_once, cwd=tmp_path)
    chain, once = (read_labels(tmp_path / name) for name in ("chain.laz", "once.laz"))
    assert np.array_equal(chain.label, once.label) and np.array_equal(chain.score, once.score)
    assert "other inputs" in ou3d(*at_once, "--every", 2, cwd=tmp_path, fails=True)


def test_python_takes_photos_for_arrays_files_and_tiles(tmp_path):
    room.write_export(tmp_path)
    write_cloud(path := tmp_path / "room.laz", *room.cloud(0.08)[:2])
    model, cloud = Model(), read_cloud(path)
    options = {"photos": tmp_path, "scene": "indoor", "longest_side": 224}
    whole = model.segment(path, WORDS, **options)
    assert np.array_equal(model.segment(cloud.xyz, WORDS, rgb=cloud.rgb, **options).score, whole.score)
    assert np.mean(model.segment(path, WORDS, tile_size=50, **options).label == whole.label) > 0.9
    with pytest.raises(UserError, match="give --photos too"):
        model.segment(path, WORDS, every=2)
