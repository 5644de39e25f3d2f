"""PCD, E57, NumPy and vehicle scans."""

import numpy as np
import pypcd4
import pytest

from ou3d.core.errors import UserError
from ou3d.files import clouds
from ou3d.files.clouds import Reading

XYZ = np.random.default_rng(0).uniform(-20, 20, (200, 3)).astype(np.float32)
RGB = np.random.default_rng(1).integers(0, 256, (200, 3), np.uint8)


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd_with_packed_colour(tmp_path, encoding):
    packed = (RGB @ [1 << 16, 1 << 8, 1]).astype(np.uint32)
    cloud = pypcd4.PointCloud.from_points([*XYZ.T, packed], ("x", "y", "z", "rgb"), (*[np.float32] * 3, np.uint32))
    cloud.save(path := tmp_path / "a.pcd", pypcd4.Encoding(encoding))
    found = clouds.read_cloud(path)
    assert np.allclose(found.xyz, XYZ) and np.array_equal(found.rgb, RGB)
    path.write_bytes(path.read_bytes().replace(b"POINTS 200", b"POINTS 99999999999"))
    with pytest.raises(UserError, match="promises"):
        clouds.read_cloud(path)


def test_e57_scans_are_posed_and_invalid_points_keep_their_place(tmp_path):
    pye57 = pytest.importorskip("pye57")
    scan = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), XYZ.T.astype(float), strict=True))
    coloured = scan | dict(zip(("colorRed", "colorGreen", "colorBlue"), RGB.T, strict=True))
    with pye57.E57(str(path := tmp_path / "a.e57"), "w") as file:
        file.write_scan_raw(coloured, rotation=np.array([1, 0, 0, 1]) / 2**0.5, translation=np.array([100.0, 0, 0]))
        file.write_scan_raw(scan | {"cartesianInvalidState": np.int8(np.arange(200) == 5)})
    cloud = clouds.read_cloud(path)
    assert np.allclose(cloud.xyz[:200], XYZ[:, [1, 0, 2]] * (-1, 1, 1) + (100, 0, 0), atol=1e-4)
    assert np.array_equal(cloud.rgb[:200], RGB) and np.flatnonzero(~cloud.usable).tolist() == [205]


def test_numpy_arrays(tmp_path):
    np.save(tmp_path / "plain.npy", np.hstack([XYZ, RGB / 255]))
    np.save(tmp_path / "named.npy", np.rec.fromarrays([*RGB.T, *XYZ.T], names="r,g,b,X,Y,Z"))
    np.savez(tmp_path / "archive.npz", points=XYZ, colors=RGB, labels=np.arange(200), scale=2)
    for path in tmp_path.iterdir():
        cloud = clouds.read_cloud(path)
        assert np.array_equal(cloud.xyz, XYZ) and np.array_equal(cloud.rgb, RGB)
    assert clouds.read_classification(tmp_path / "archive.npz").tolist() == list(range(200))


@pytest.mark.parametrize("folder", ["velodyne", "labels"])
def test_kitti_scan_and_its_labels(tmp_path, folder):
    for name in "velodyne", "labels":
        (tmp_path / name).mkdir()
    np.hstack([XYZ, RGB[:, :1] / np.float32(255)]).tofile(path := tmp_path / "velodyne" / "000.bin")
    with pytest.raises(UserError, match=r"\.label"):
        clouds.read_classification(path)
    np.full(200, 9 << 16 | 40, "<u4").tofile(tmp_path / folder / "000.label")
    assert np.array_equal(clouds.read_cloud(path).xyz, XYZ) and set(clouds.read_classification(path)) == {40}


def test_nuscenes_scan_is_never_read_as_kitti(tmp_path):
    np.hstack([XYZ, RGB[:, :2] % 32]).tofile(path := tmp_path / "a.pcd.bin")
    assert np.array_equal(clouds.read_cloud(path).xyz, XYZ)
    renamed = path.rename(tmp_path / "a.bin")
    with pytest.raises(UserError, match="nuScenes"):
        clouds.read_cloud(renamed)
    assert np.array_equal(clouds.read_cloud(renamed, Reading(columns="x,y,z,i,ring")).xyz, XYZ)
