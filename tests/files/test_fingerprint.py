import hashlib
import os
import time
from pathlib import Path

import pytest

from ou3d.core import fingerprint as module
from ou3d.core.errors import UserError
from ou3d.core.fingerprint import BLOCK, BLOCKS, code_fingerprint, fingerprint, same_content
from ou3d.files import provenance
from ou3d.files.provenance import CloudLink, digest
from ou3d.settings import Reading

SIZE = 2 * BLOCKS * BLOCK


@pytest.fixture
def large(tmp_path, monkeypatch):
    monkeypatch.setenv("OU3D_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(module, "SETTLED", -1)
    with (tmp_path / "large.las").open("wb") as file:
        file.truncate(SIZE)
    return tmp_path / "large.las"


@pytest.fixture
def whole_reads(monkeypatch):
    reads, hash_whole = [], module._hash_whole
    monkeypatch.setattr(module, "_hash_whole", lambda path: reads.append(path) or hash_whole(path))
    return reads


def test_an_edit_between_the_samples_is_noticed_though_the_time_is_put_back(large):
    link, before = CloudLink.to(large, Reading()), large.stat()
    time.sleep(0.02)  # a tick of the file system's clock
    with large.open("r+b") as file:
        file.seek(BLOCK + 100)
        file.write(b"\7")
    os.utime(large, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not same_content(fingerprint(large), link.fingerprint)
    with pytest.raises(UserError, match="not the cloud"):
        link.locate()


def test_a_large_file_is_read_whole_by_one_process_only(large, whole_reads):
    first = fingerprint(large)
    module._remembered.cache_clear()
    assert fingerprint(large) == first
    assert whole_reads == [large]


def test_a_file_that_was_just_written_is_not_remembered(large, whole_reads, monkeypatch):
    monkeypatch.setattr(module, "SETTLED", 1e6)
    assert fingerprint(large) == fingerprint(large)
    assert len(whole_reads) == 2


def test_a_broken_cache_costs_only_time(large, tmp_path, monkeypatch):
    first = fingerprint(large)
    (note,) = (tmp_path / "cache/fingerprints").iterdir()
    note.write_bytes(bytes(24))
    for cache in (tmp_path / "cache", large):
        monkeypatch.setenv("OU3D_CACHE", str(cache))
        module._remembered.cache_clear()
        assert fingerprint(large) == first


@pytest.mark.parametrize("size", [0, 5, BLOCK, BLOCKS * BLOCK, SIZE])
def test_links_of_release_0_1_find_their_cloud(large, size):
    os.truncate(large, size)
    released = hashlib.sha256(str(size).encode() + bytes(min(size, BLOCKS * BLOCK))).hexdigest()[:24]
    assert CloudLink(large, released, Reading()).locate() == large
    assert same_content(released, fingerprint(large))


def test_the_codes_fingerprint_takes_in_all_that_ships(tmp_path, monkeypatch):
    class Package:
        def __init__(self, name):
            self.origin = tmp_path / name / "__init__.py"

    def after_writing(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("new")
        return code_fingerprint.__wrapped__()

    monkeypatch.setattr(module, "find_spec", Package)
    for name in ("ou3d", "ou3d.commands"):
        (tmp_path / name).mkdir()
    names = ("ou3d/a.py", "ou3d/language/b.toml", "ou3d/networks/c.safetensors", "ou3d.commands/d.py")
    hashes = [after_writing(name) for name in names]
    assert len(set(hashes)) == len(names)
    assert after_writing("ou3d/__pycache__/a.nbi") == hashes[-1]


def test_a_recipe_changes_with_the_code(monkeypatch):
    before = digest(Path("words"))
    monkeypatch.setattr(provenance, "code_fingerprint", lambda: "upgraded")
    assert digest(Path("words")) != before
