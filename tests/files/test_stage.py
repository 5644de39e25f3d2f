import pickle
from dataclasses import replace
from pathlib import PureWindowsPath

import h5py
import numpy as np
import pytest

from ou3d.core.errors import UserError
from ou3d.files import stage
from ou3d.files.provenance import CloudLink
from ou3d.files.stage import Recipe, Stage, create_stage, is_made_by
from ou3d.settings import Reading

RECIPE = Recipe("features", None, options={"model": "some/encoder"})
RANDOM = np.random.default_rng(0)
RECORD = {
    "table": RANDOM.normal(size=(300, 64)).astype(np.float16),
    "index": RANDOM.integers(0, 99, 9000),
    "few": np.arange(1, 99),
    "one": np.array(0.1),
    "none": np.zeros((0, 3)),
    "phrases": ("a long phrase " * 30, "car"),
    "voxel": 0.3,
}


@pytest.fixture
def path(tmp_path):
    with create_stage(tmp_path / "a.h5", RECIPE) as writer:
        writer.write("record", RECORD)
    return tmp_path / "a.h5"


def content(path):
    opened = Stage(path)
    return pickle.dumps((opened.recipe, opened.link.fingerprint, opened.read("record", dict[str, object])))


def zeroed(path, start, size):
    raw = bytearray(path.read_bytes())
    raw[start : start + size] = bytes(len(raw[start : start + size]))
    path.with_name("b.h5").write_bytes(raw)
    return path.with_name("b.h5")


def test_zeros_anywhere_are_refused_or_harmless(path):
    whole, refused, starts = content(path), 0, [*range(0, 8192, 61), *range(8192, path.stat().st_size, 997)]
    for start in starts:
        try:
            assert content(zeroed(path, start, 64)) == whole, start
        except UserError:
            refused += 1
    assert refused > len(starts) / 2


@pytest.mark.parametrize("name", ["table", "index", "few"])
def test_a_whole_chunk_of_zeros_is_refused_and_not_taken_for_done(path, name):
    with h5py.File(path) as file:
        damaged = zeroed(path, *file["record"][name].id.get_chunk_info(0)[2:])
    with pytest.raises(UserError, match="damaged"):
        content(damaged)
    assert is_made_by(path, RECIPE)
    assert not is_made_by(damaged, RECIPE)


def test_a_file_of_other_code_opens_but_is_not_taken_for_done(path):
    assert not is_made_by(path, replace(RECIPE, code="upgraded"))
    with create_stage(path, replace(RECIPE, code="")):
        pass
    with h5py.File(path, "r+") as file:
        del file.attrs["code"]
    assert Stage(path).recipe.options == RECIPE.options
    assert not is_made_by(path, RECIPE)


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_is_open_in_h5py_is_read(path, mode):
    with h5py.File(path, mode):
        assert np.array_equal(Stage(path).read("record/table", np.ndarray), RECORD["table"])


def test_a_file_written_through_a_link_finds_its_cloud(tmp_path):
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "link.h5").symlink_to("far/away/real.h5")
    (cloud := tmp_path / "cloud.xyz").write_text("1 2 3")
    with create_stage(tmp_path / "link.h5", Recipe("scene", CloudLink.to(cloud, Reading()))):
        pass
    assert {Stage(tmp_path / name).cloud.locate() for name in ("link.h5", "far/away/real.h5")} == {cloud.resolve()}


def test_windows_paths_are_relative_on_one_drive_and_absolute_across_two(monkeypatch):
    import ntpath
    from types import SimpleNamespace

    monkeypatch.setattr(stage, "os", SimpleNamespace(path=ntpath))
    cloud = PureWindowsPath(r"D:\survey\tile.laz")
    assert stage._way_to(cloud, PureWindowsPath(r"D:\work")) == "../survey/tile.laz"
    assert stage._way_to(cloud, PureWindowsPath(r"C:\work")) == "D:/survey/tile.laz"
