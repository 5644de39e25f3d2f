"""Every mistake gets one line, and leaves nothing behind."""

import errno
import os
import struct

import numpy as np
import pytest

from ou3d.core.errors import UserError
from ou3d.files import clouds
from ou3d.files.clouds import Labels

COUNT = 500
LABELS = Labels(np.zeros(COUNT), np.zeros(COUNT), ())


def good(path):
    clouds.write_cloud(path, np.random.default_rng(0).uniform(0, 50, (COUNT, 3)))
    return path


def refusal(function, *arguments):
    with pytest.raises(UserError) as caught:
        function(*arguments)
    message = str(caught.value)
    assert "\n" not in message and "; " in message
    return message


@pytest.mark.parametrize("suffix", clouds.CLOUD_SUFFIXES)
def test_missing_empty_and_foreign_files(tmp_path, capfd, suffix):
    path = tmp_path / f"a{suffix}"
    assert "does not exist" in refusal(clouds.read_cloud, path)
    for content in b"", np.random.default_rng(0).bytes(4000), b"<html>Not found</html>\n":
        path.write_bytes(content)
        assert path.name in refusal(clouds.read_cloud, path)
    assert capfd.readouterr() == ("", "")


def test_folders_and_other_kinds_of_file(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(b"x")
    assert "folder" in refusal(clouds.describe, tmp_path)
    assert ".laz" in refusal(clouds.describe, tmp_path / "photo.jpg")
    assert "ou3d_label" in refusal(clouds.read_labels, good(tmp_path / "a.ply"))


@pytest.mark.parametrize("suffix", [".las", ".laz", ".ply"])
def test_a_file_cut_anywhere(tmp_path, suffix):
    whole = (path := good(tmp_path / f"a{suffix}")).read_bytes()
    for length in np.geomspace(1, len(whole) - 20, 30).astype(int):
        path.write_bytes(whole[:length])
        refusal(clouds.read_cloud, path)


@pytest.mark.parametrize("suffix", [".las", ".laz", ".ply"])
@pytest.mark.parametrize("promised", [COUNT + 1, 10**15])
def test_a_header_that_promises_too_much(tmp_path, suffix, promised):
    data = bytearray((path := good(tmp_path / f"a{suffix}")).read_bytes())
    if suffix == ".ply":
        data = data.replace(b"vertex %d" % COUNT, b"vertex %d" % promised)
    else:
        struct.pack_into("<Q", data, 247, promised)
    path.write_bytes(data)
    refusal(clouds.read_cloud, path)


def test_a_scale_of_zero(tmp_path):
    data = bytearray((path := good(tmp_path / "a.las")).read_bytes())
    struct.pack_into("<d", data, 147, 0)
    path.write_bytes(data)
    assert "scale" in refusal(clouds.read_cloud, path)


def test_a_wild_size_never_reaches_the_decoder(tmp_path):
    data = bytearray((path := good(tmp_path / "a.laz")).read_bytes())
    (points_at,), (point_size,) = struct.unpack_from("<I", data, 96), struct.unpack_from("<H", data, 105)
    (table_at,) = struct.unpack_from("<q", data, points_at)
    for size_at in points_at + 8 + point_size + 4, table_at + 4:  # of the first layer, and of the chunk table
        path.write_bytes(data[:size_at] + b"\xff" * 4 + data[size_at + 4 :])
        assert "damaged" in refusal(clouds.read_cloud, path)


def test_a_decoder_panic_is_refused_and_stderr_stays_open(tmp_path, monkeypatch, capfd):
    class PanicException(BaseException):
        pass

    def panic(*_):
        os.write(2, b"from another thread\n")
        raise PanicException("index out of bounds")

    path = good(tmp_path / "a.laz")
    monkeypatch.setattr("lazrs.ParLasZipDecompressor", panic)
    assert "cannot be decompressed" in refusal(clouds.read_cloud, path)
    assert capfd.readouterr().err == "from another thread\n"


def test_outputs_that_cannot_be_written(tmp_path):
    source = good(tmp_path / "a.laz")
    for target, cause in ("b.e57", ".laz"), ("missing/b.laz", "does not exist"), ("a.laz", "is the input"):
        assert cause in refusal(clouds.check_writable, source, tmp_path / target)
    assert "labels are for 10" in refusal(clouds.write_labelled, source, tmp_path / "b.laz", LABELS[:10])
    assert list(tmp_path.iterdir()) == [source]


def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    source = good(tmp_path / "a.laz")
    monkeypatch.setattr("ou3d.files.clouds.ply_write._write_binary", full)
    assert "No space" in refusal(clouds.write_labelled, source, tmp_path / "b.ply", LABELS)
    assert list(tmp_path.iterdir()) == [source]
