import os
import subprocess
import sys

import pytest

from ou3d.core.errors import UserError
from ou3d.files.atomic import atomic, check_folder, check_target


def write(path, text):
    with atomic(path) as partial:
        partial.write_text(text)


def test_a_link_is_followed_and_the_format_is_that_of_the_given_name(tmp_path):
    (tmp_path / "store").mkdir()
    real, link = tmp_path / "store/blob", tmp_path / "link.laz"
    real.write_text("old")
    link.symlink_to("store/blob")
    with atomic(link) as partial:
        assert partial.suffix == ".laz"
        partial.write_text("new")
    assert link.is_symlink()
    assert real.read_text() == "new"
    assert os.listdir(real.parent) == ["blob"]


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_the_mode_is_kept_and_nobody_sees_the_partial_file(tmp_path, mode):
    path = tmp_path / "out.txt"
    path.write_text("old")
    path.chmod(mode)
    os.utime(path, (0, 0))
    with atomic(path) as partial:
        partial.write_text("new")
        assert (tmp_path / partial.relative_to(tmp_path).parts[0]).stat().st_mode & 0o077 == 0
    assert path.stat().st_mode & 0o777 == mode
    assert path.stat().st_mtime > 0


def test_a_new_file_has_the_usual_mode_and_may_have_the_longest_name(tmp_path):
    (tmp_path / "plain").touch()
    write(path := tmp_path / ("n" * 255), "new")
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_two_writers_of_one_output_both_succeed(tmp_path):
    path = tmp_path / "out.txt"
    with atomic(path) as first:
        first.write_text("first")
        write(path, "second")
    assert path.read_text() == "first"
    assert os.listdir(tmp_path) == ["out.txt"]


def test_a_killed_writers_file_is_removed_by_the_next(tmp_path):
    code = "from ou3d.files.atomic import *\nwith atomic(Path('out.txt')) as partial: partial.touch(); os._exit(0)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert len(os.listdir(tmp_path)) == 1
    write(tmp_path / "out.txt", "new")
    assert os.listdir(tmp_path) == ["out.txt"]


def test_a_vanished_file_is_not_blamed_on_the_disk(tmp_path):
    with pytest.raises(UserError, match="No such file.*try again"), atomic(tmp_path / "out.txt"):
        pass


def test_what_cannot_be_written_is_refused_and_nothing_is_made(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link.laz").symlink_to("pipe")
    (tmp_path / "astray.laz").symlink_to("gone/out.laz")
    with pytest.raises(UserError, match="device or pipe"):
        write(tmp_path / "link.laz", "new")
    with pytest.raises(UserError, match="gone does not exist"):
        check_target(tmp_path / "astray.laz")
    with pytest.raises(UserError, match="not a folder"):
        check_folder(tmp_path / "pipe/inner")
    check_folder(tmp_path / "new/deep")
    assert not (tmp_path / "new").exists()
