import multiprocessing
import os
import runpy
import subprocess
import sys
from multiprocessing.connection import Listener
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import numpy as np
import pytest

from ou3d.core.cpus import cpu_count
from ou3d.files.clouds import write_cloud
from ou3d.geometry.points import Points
from ou3d.geometry.prepare import prepare
from ou3d.geometry.survey import measure_survey
from ou3d.town import generate_town

os.environ.setdefault("GOMP_SPINCOUNT", "3000")
LIBRARIES = [
    "torch",
    "numba",
    "scipy.ndimage",
    "scipy.spatial",
    "scipy.sparse.csgraph",
    "h5py",
    "laspy",
    "pyproj",
    "typer",
]


def pytest_configure(config):
    if workers := getattr(config.option, "numprocesses", None):  # they inherit this
        os.environ.setdefault("OMP_NUM_THREADS", str(max(cpu_count() // workers, 1)))


def pytest_collection_modifyitems(items):
    """The slowest folders go first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("cli", "datasets", "langtail", "pipeline", "viewer"))


def forked(arguments, stdin, cwd, environment=os.environ):
    """Importing the libraries is most of what a small command costs, so that is done once for all."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(LIBRARIES)
    with TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        for path, text in zip(paths, (stdin, "", ""), strict=True):
            path.write_text(text)
        request = arguments, Path(cwd or ".").absolute(), dict(environment), paths
        script = str(Path(__file__).with_name("forked.py"))
        process = context.Process(target=runpy.run_path, args=(script, {"request": request}))
        process.start()
        process.join()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(path.read_text() for path in paths[1:]))


@pytest.fixture(scope="session")
def ou3d():
    """Runs the real command, and returns what it printed. With `fails`, returns its one line of error instead."""

    def run(*arguments, stdin="", cwd=None, fails=False, env=None):
        arguments = list(map(str, arguments))
        if env is None:
            done = forked(arguments, stdin, cwd)
        else:  # libraries read the environment as they load
            command = [sys.executable, "-m", "ou3d", *arguments]
            done = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=cwd, env=os.environ | env)
        assert "Traceback" not in done.stderr, done.stderr
        assert bool(done.returncode) == fails, done.stderr
        if not fails:
            return done.stdout
        (error,) = [line for line in done.stderr.splitlines() if "error:" in line.lower()]
        return error

    return run


@pytest.fixture(scope="session")
def relay(tmp_path_factory):
    folder, listener = tmp_path_factory.mktemp("bin"), Listener()
    (folder / "ou3d").write_text(f"#!{sys.executable}\n{Path(__file__).with_name('relay.py').read_text()}")
    (folder / "ou3d").chmod(0o755)

    def serve():
        while True:
            with listener.accept() as link:
                link.send(forked(*link.recv()))

    Thread(target=serve, daemon=True).start()
    return folder, listener.address


@pytest.fixture
def forking_path(relay, monkeypatch):
    """Long scripts find an `ou3d` that starts as quickly as the fixture of that name."""
    monkeypatch.setenv("PATH", f"{relay[0]}{os.pathsep}{Path(sys.executable).parent}", prepend=os.pathsep)
    monkeypatch.setenv("OU3D_TEST_RELAY", relay[1])


@pytest.fixture(scope="session")
def town():
    """Coordinates, colours and ASPRS codes."""
    return generate_town(60)


@pytest.fixture(scope="session")
def town_file(town, tmp_path_factory):
    path = tmp_path_factory.mktemp("town") / "town.laz"
    write_cloud(path, *town)
    return path


@pytest.fixture(scope="session")
def scene_of():
    def make(xyz, rgb=None, kind="aerial"):
        points = Points(xyz, np.isfinite(xyz).all(axis=1), rgb)
        return prepare(points, measure_survey(points, kind))

    return make


@pytest.fixture(scope="session")
def scene(town, scene_of):
    return scene_of(*town[:2])


@pytest.fixture(scope="session")
def chain(ou3d, town_file, tmp_path_factory):
    """A folder with town.views.h5, town.masks.h5, town.hits.h5 and town.features.h5, from the real model."""
    folder = tmp_path_factory.mktemp("chain")
    printed = ou3d("render", town_file, cwd=folder)
    for stage in ("masks", "backproject", "fuse"):
        printed = ou3d(stage, "-", stdin=printed, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("OU3D_TEST_DATA"):
        pytest.skip("OU3D_TEST_DATA is not set")
    return Path(os.environ["OU3D_TEST_DATA"])
