"""What holds for every pair of formats, on seeded random clouds."""

import logging
import subprocess
import sys

import numpy as np
import pytest

from ou3d.core.errors import UserError
from ou3d.files import clouds
from ou3d.files.clouds import Labels

SUFFIXES = [".las", ".laz", ".ply", ".csv", ".xyz"]
AWKWARD_NAMES = ("road", 'a, "b"; c', "two\nlines\r", "屋根 🌳", "", "100% ou3d_class_1=x", "end_header", "long " * 400)


def random_cloud(path, seed=0, count=300, crs=None):
    random = np.random.default_rng(seed)
    xyz = random.uniform(0, 10 ** random.uniform(0, 4), (count, 3)) + random.uniform(-7e6, 7e6, 3)
    rgb, classes = random.integers(0, 256, (count, 3), np.uint8), random.integers(0, 7, count, np.uint8)
    clouds.write_cloud(path, xyz, rgb, classes, crs)
    return xyz, rgb, classes


def random_labels(count, seed=0, names=AWKWARD_NAMES):
    random = np.random.default_rng(seed)
    return Labels(random.integers(0, len(names) + 1, count, np.uint16), random.random(count, np.float32), names)


@pytest.mark.parametrize("source_suffix", SUFFIXES)
@pytest.mark.parametrize("target_suffix", SUFFIXES)
def test_points_and_labels_survive(tmp_path, source_suffix, target_suffix):
    seed = [SUFFIXES.index(source_suffix), SUFFIXES.index(target_suffix)]
    source, target = tmp_path / f"in{source_suffix}", tmp_path / f"out{target_suffix}"
    xyz, rgb, classes = random_cloud(source, seed, crs="EPSG:2994")
    labels = random_labels(len(xyz), seed)
    clouds.write_labelled(source, target, labels)

    cloud, found = clouds.read_cloud(target), clouds.read_labels(target)
    assert np.abs(cloud.xyz - xyz).max() < 1e-4
    assert np.array_equal(cloud.rgb, rgb)
    assert (cloud.crs.to_epsg(), cloud.unit) == (2994, "foot")
    assert np.array_equal(clouds.read_classification(target), classes)
    assert found.names == labels.names
    assert np.array_equal(found.label, labels.label) and np.array_equal(found.score, labels.score)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_relabelling_replaces_the_fields(tmp_path, suffix):
    source, once, twice, direct = (tmp_path / f"{name}{suffix}" for name in "abcd")
    random_cloud(source)
    labels = random_labels(300, 1, ("only",))
    clouds.write_labelled(source, once, random_labels(300))
    clouds.write_labelled(once, twice, labels)
    clouds.write_labelled(source, direct, labels)
    assert twice.read_bytes() == direct.read_bytes()
    summary = clouds.describe(twice)
    assert summary["classes"] == {"only": labels.label.sum()} and summary["unlabelled"] == 300 - labels.label.sum()


@pytest.mark.parametrize(("source_suffix", "target_suffix"), [(".laz", ".laz"), (".ply", ".ply"), (".csv", ".las")])
def test_codes_apply_only_where_asked(tmp_path, source_suffix, target_suffix):
    source, target = tmp_path / f"in{source_suffix}", tmp_path / f"out{target_suffix}"
    _, _, classes = random_cloud(source)
    labels = random_labels(300)
    labels.codes, labels.recode = np.full(300, 200, np.uint8), classes != 2
    clouds.write_labelled(source, target, labels)
    assert np.array_equal(clouds.read_classification(target), np.where(classes == 2, 2, 200))


@pytest.mark.parametrize("source_suffix", [".laz", ".ply"])
@pytest.mark.parametrize("target_suffix", [".laz", ".ply"])
def test_streaming_from_memory_maps_gives_the_same_file(tmp_path, monkeypatch, source_suffix, target_suffix):
    source, whole, streamed = tmp_path / f"in{source_suffix}", *(tmp_path / f"{n}{target_suffix}" for n in "ab")
    random_cloud(source)
    labels = random_labels(300)
    clouds.write_labelled(source, whole, labels)
    for name in "label", "score":
        np.save(tmp_path / name, getattr(labels, name))
        setattr(labels, name, np.load(tmp_path / f"{name}.npy", mmap_mode="r"))
    for module in "las_labelled", "las_new", "ply_write", "spans":
        monkeypatch.setattr(f"ou3d.files.clouds.{module}.CHUNK", 64)
    clouds.write_labelled(source, streamed, labels)
    assert streamed.read_bytes() == whole.read_bytes()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_chunks_add_up_to_the_cloud(tmp_path, suffix):
    random_cloud(path := tmp_path / f"in{suffix}")
    chunks, cloud = list(clouds.read_chunks(path, size=128)), clouds.read_cloud(path)
    assert [len(chunk.xyz) for chunk in chunks] == [128, 128, 44]
    for name in "xyz", "rgb", "usable":
        assert np.array_equal(np.concatenate([getattr(chunk, name) for chunk in chunks]), getattr(cloud, name))


@pytest.mark.parametrize(("suffix", "kept"), [(".ply", 3), (".csv", 3), (".laz", 2)])
def test_nan_points_are_kept_where_they_can_be(tmp_path, caplog, suffix, kept):
    source, target = tmp_path / "in.ply", tmp_path / f"out{suffix}"
    clouds.write_cloud(source, np.array([[1, 2, 3], [np.nan] * 3, [4, 5, 6]]))
    assert clouds.read_cloud(source).usable.tolist() == [True, False, True]
    with caplog.at_level(logging.WARNING):
        clouds.write_labelled(source, target, random_labels(3))
    assert len(clouds.read_cloud(target).xyz) == kept and clouds.describe(target)["points"] == 2
    assert ("left out" in caplog.text) == (kept == 2)


def test_las_refuses_to_lose_millimetres(tmp_path):
    with pytest.raises(UserError, match="too far apart"):
        clouds.write_cloud(tmp_path / "out.laz", np.array([[0, 0, 0], [1e7, 0, 0]]))
    assert not list(tmp_path.iterdir())


def test_reading_imports_only_what_the_format_needs(tmp_path):
    random_cloud(path := tmp_path / "in.ply")
    script = "import sys; from ou3d.files import clouds; clouds.describe(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "typer", "laspy", "pyproj", "pandas", "trimesh", "scipy", "PIL"} & set(loaded.split())
