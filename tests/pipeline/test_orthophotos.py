import numpy as np
import pytest
import rasterio
import torch
from PIL import Image
from pyproj import CRS, Transformer

from ou3d.core.errors import UserError
from ou3d.files.clouds import write_cloud
from ou3d.files.layouts import Scene
from ou3d.files.stage import Stage
from ou3d.scenes import SceneSource
from ou3d.settings import Planning, Preparing, Reading
from ou3d.views.plan import plan_cameras
from ou3d.views.projection import Projector
from ou3d.views.render import render

WEST, NORTH, SIZE, UTM = 500_000, 5_000_040, 40, "EPSG:32631"
COLOURS = np.array([[250, 30, 20], [10, 200, 60], [40, 50, 220], [130, 130, 0]], np.uint8)
GRID = rasterio.Affine(0.1, 0, WEST, 0, -0.1, NORTH)
pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def shade(x, y):
    return ((x - WEST) // 8 % 2 + 2 * ((NORTH - y) // 13 % 2)).astype(np.uint8)


def shades(grid=GRID, shape=(400, 400), crs=UTM):
    rows, columns = np.indices(shape) + 0.5
    return shade(*Transformer.from_crs(crs, UTM, always_xy=True).transform(*(grid @ (columns, rows))))


def save(path, pixels, grid=GRID, crs=UTM, palette=None, **options):
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    with rasterio.open(path, "w", "GTiff", *bands.shape[:0:-1], len(bands), crs, grid, bands.dtype, **options) as file:
        file.write(bands)
        if palette:
            file.write_colormap(1, palette)
    return path


def with_band(values):
    return np.dstack([COLOURS[shades()], np.broadcast_to(values, (400, 400)).astype(np.uint8)])


def reprojected(path, crs, step):
    x, y = Transformer.from_crs(UTM, crs, always_xy=True).transform(WEST - 10, NORTH + 10)
    grid = rasterio.Affine(step, 0, x, 0, -step, y)
    return save(path, COLOURS[shades(grid, (700, 800), crs)], grid, crs)


def jpeg(path):
    Image.fromarray(COLOURS[shades()]).save(path := path.with_suffix(".jpg"), quality=95)
    path.with_suffix(".jgw").write_text(f"0.1\r\n0\r\n0\r\n-0.1\r\n{WEST + 0.05}\r\n{NORTH - 0.05}\r\n")
    return path


def halves(path):
    (folder := path.parent / "sheets").mkdir()
    save(folder / "a.tif", COLOURS[shades()][:, :170])
    save(folder / "b.TIF", COLOURS[shades()][:, 170:], GRID @ GRID.translation(170, 0))
    return folder


FORMS = {
    "plain": lambda path: save(path, COLOURS[shades()]),
    "no CRS": lambda path: save(path, COLOURS[shades()], crs=None),
    "infrared": lambda path: save(path, with_band(90)),
    "16 bits": lambda path: save(path, COLOURS[shades()].astype(np.uint16) * 257),
    "12 bits": lambda path: save(path, COLOURS[shades()].astype(np.uint16) * 16),
    "8 bits in 16": lambda path: save(path, COLOURS[shades()].astype(np.uint16)),
    "palette": lambda path: save(path, shades(), palette=dict(enumerate(map(tuple, COLOURS)))),
    "finer": lambda path: save(path, COLOURS[shades()].repeat(3, 0).repeat(3, 1), GRID @ GRID.scale(1 / 3)),
    "degrees": lambda path: reprojected(path, "EPSG:4326", 1e-6),
    "feet": lambda path: reprojected(path, CRS("+proj=utm +zone=32 +datum=WGS84 +units=ft").to_wkt(), 0.33),
    "world file": jpeg,
    "folder": halves,
}
EAST = (np.arange(400) >= 200)[:, None]
COLLARS = {
    "cropped": lambda path: save(path, COLOURS[shades()][:, :200]),
    "alpha": lambda path: save(path, with_band(255 * ~EAST.T)),
    "declared": lambda path: save(path, np.where(EAST, np.uint8(7), COLOURS[shades()]), nodata=7),
    "black": lambda path: save(path, np.where(EAST, np.uint8(0), COLOURS[shades()])),
    "white": lambda path: save(path, np.where(EAST, np.uint8(255), COLOURS[shades()])),
}


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    xyz = np.random.default_rng(0).uniform(0, 1, (6000, 3)) * (SIZE, -SIZE, 0.05) + (WEST, NORTH, 100)
    write_cloud(path := tmp_path_factory.mktemp("ortho") / "field.laz", xyz)
    return path


def scene_with(cloud, photo, crs=UTM):
    return SceneSource(cloud, Reading(crs=crs), Preparing(ortho=photo)).load()


def is_right(scene):
    x, y, _ = (scene.xyz + scene.survey.origin).T
    return np.abs(scene.rgb.astype(int) - COLOURS[shade(x, y)]).max(axis=1) < 12


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_photo_gives_the_same_colours(cloud, tmp_path, form):
    scene = scene_with(cloud, FORMS[form](tmp_path / "photo.tif"))
    assert not scene.painted and is_right(scene).mean() > 0.9


@pytest.mark.parametrize("collar", COLLARS)
def test_points_that_the_photo_misses_are_painted(cloud, tmp_path, collar):
    scene = scene_with(cloud, COLLARS[collar](tmp_path / "photo.tif"), crs=None)
    assert is_right(scene)[scene.xyz[:, 0] < 19].mean() > 0.9
    painted = SceneSource(cloud).load().rgb
    assert np.array_equal(*(rgb[scene.xyz[:, 0] > 21.5] for rgb in (scene.rgb, painted)))


def test_a_cloud_in_degrees_is_coloured_too(cloud, tmp_path):
    scene = SceneSource(cloud).load()
    x, y, z = (scene.xyz + scene.survey.origin).T
    degrees = np.c_[*Transformer.from_crs(UTM, 4326, always_xy=True).transform(x, y), z]
    np.savetxt(tmp_path / "field.xyz", degrees, "%.10f")
    scene = scene_with(tmp_path / "field.xyz", FORMS["plain"](tmp_path / "photo.tif"), "EPSG:4326")
    assert np.mean(np.abs(scene.rgb[scene.voxel_of_point].astype(int) - COLOURS[shade(x, y)]).max(axis=1) < 12) > 0.9


def test_the_encoder_sees_detail_that_the_points_lack(cloud, tmp_path):
    pixels = np.random.default_rng(0).integers(1, 255, (50, 50, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    scene = scene_with(cloud, save(tmp_path / "photo.tif", pixels))
    camera = min(plan_cameras(scene, Planning()), key=lambda camera: camera.resolution)
    assert camera.resolution <= scene.survey.voxel / 2
    view = render(Projector(scene, torch.device("cpu")), camera)
    rows, columns = np.nonzero(view.index >= 0)
    x, y, _ = camera.position + scene.survey.origin
    step = camera.resolution
    column, row = ~GRID @ (x + (columns + 0.5 - camera.width / 2) * step, y - (rows + 0.5 - camera.height / 2) * step)
    shown = pixels[row.astype(int).clip(0, 399), column.astype(int).clip(0, 399)]
    assert np.median(np.abs(view.rgb[rows, columns].astype(int) - shown)) < 2


def test_tiles_carry_their_photo_and_a_changed_photo_is_noticed(ou3d, cloud, tmp_path):
    photo = jpeg(tmp_path / "photo")
    cutting = ("tile", cloud, "--ortho", photo, "--tile-size", 25, "--skip-existing")
    ou3d(*cutting, cwd=tmp_path)
    photo.with_suffix(".jgw").write_text(f"0.1\n0\n0\n-0.1\n{WEST + 3}\n{NORTH}\n")
    assert "other inputs" in ou3d(*cutting, cwd=tmp_path, fails=True)
    photo.unlink()
    ou3d("prepare", "tiles/tile-00001.h5", "-o", "scene.h5", cwd=tmp_path)
    scene = Stage(tmp_path / "scene.h5").read("scene", Scene)
    assert scene.drape and is_right(scene).mean() > 0.9


def test_photos_that_cannot_serve_are_refused(ou3d, cloud, tmp_path):
    Image.fromarray(COLOURS[shades()]).save(tmp_path / "loose.png")
    (tmp_path / "text.tif").write_text("not a photo")
    far = save(tmp_path / "far.tif", COLOURS[shades()], GRID @ GRID.translation(9000, 0))
    for photo, cause in [
        (far, "shows nothing of"),
        (save(tmp_path / "blank.tif", 0 * COLOURS[shades()]), "shows nothing of"),
        (save(tmp_path / "heights.tif", shades().astype(np.float32)), "no picture"),
        (tmp_path / "loose.png", "world file"),
        (tmp_path / "text.tif", "cannot be read"),
        (tmp_path / "absent.tif", "does not exist"),
    ]:
        with pytest.raises(UserError, match=cause):
            scene_with(cloud, photo)
    assert "shows nothing of" in ou3d("tile", cloud, "--ortho", far, cwd=tmp_path, fails=True)
