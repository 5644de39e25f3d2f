"""What all commands share: finding inputs, checking outputs, and ending without a traceback."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import typer

from ou3d.commands.app import run_app
from ou3d.commands.jobs import Job, input_paths, run_each, stage_job
from ou3d.core.errors import UserError
from ou3d.files.provenance import CloudLink
from ou3d.files.stage import Recipe, Stage, create_stage
from ou3d.openurban3d.extractor import FeatureExtractor
from ou3d.pipeline import segmenter
from ou3d.scenes import SceneSource
from ou3d.settings import Reading, Writing


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.xyz", "b.xyz"):
        Path(name).write_text("1 2 3\n4 5 6\n")


@pytest.fixture
def refusal(monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["ou3d", *line.split()])
        monkeypatch.setattr("ou3d.commands.app.tune_process", lambda: None)
        monkeypatch.setattr("ou3d.commands.console.attach", lambda: None)
        assert run_app()
        assert sorted(os.listdir()) == ["a.xyz", "b.xyz"]
        (said,) = capsys.readouterr().err.splitlines()
        return said

    return run


def scene_job(path):
    recipe = Recipe("scene", CloudLink.to(path, Reading()))
    return stage_job(recipe, lambda writer: writer.write("values", np.arange(1, 999)))


@pytest.mark.parametrize("option", ["--classes", "--find", "--ask", "--scheme", "--model", "--crs", "--keep"])
def test_undecodable_words_are_named(refusal, option):
    assert r'"caf\xe9" is not' in refusal(f"segment a.xyz {option} caf\udce9")


@pytest.mark.parametrize("option", ["-o", "--features", "--preview", "--scratch"])
def test_a_dash_is_no_output(refusal, option):
    assert "in place of -" in refusal(f"segment a.xyz --find car {option} -")


@pytest.mark.parametrize("option", ["-o", "--features", "--scratch"])
def test_an_impossible_folder_is_refused_at_once(refusal, option):
    assert "b.xyz is not a folder" in refusal(f"segment a.xyz --find car --model ./absent {option} b.xyz/inner")


def test_an_undecodable_file_name_goes_down_a_pipe():
    Path("a.xyz").rename("caf\udce9.xyz")
    command, strict = [sys.executable, "-m", "ou3d", "info", "-"], os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    done = subprocess.run(command, input=b"caf\xe9.xyz\n", capture_output=True, env=strict)
    assert done.stdout.startswith(b"caf\xe9.xyz\n"), done.stderr


@pytest.mark.parametrize("library", ["typer", "h5py"])
def test_ctrl_c_is_quiet_even_in_an_import_that_turns_it_into_another_error(library):
    Path(f"{library}.py").write_text(
        "import signal\ntry: signal.raise_signal(signal.SIGINT)\nexcept BaseException: raise ImportError from None"
    )
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import ou3d.__main__"
    done = subprocess.run([sys.executable, "-c", code, "info", "a.xyz"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


def test_wildcards_are_expanded_unless_a_file_has_that_name():
    Path("[a].xyz").touch()
    assert input_paths(["?.xyz", "[a].xyz"]) == [Path("a.xyz"), Path("b.xyz"), Path("[a].xyz")]
    with pytest.raises(UserError, match=r"\*.laz does not exist"):
        input_paths(["*.laz"])


def test_every_input_and_output_is_checked_before_any_work(capsys):
    Path("b.scene.h5").write_text("old")
    Path("c.laz").write_text("not a cloud")
    said = []

    def plan(path):
        return replace(scene_job(path), write=lambda _: said.append(capsys.readouterr().err))

    with pytest.raises(typer.Exit):
        run_each([Path("a.xyz"), Path("b.xyz"), Path("c.laz")], Writing(), plan)
    (before,) = said
    assert "b.scene.h5 exists" in before
    assert "c.laz" in before


def test_an_output_that_appears_before_its_turn_is_not_replaced():
    def plan(path):
        return Job(f"{path.stem}.out", [path], lambda _: Path("b.out").write_text(path.stem))

    with pytest.raises(typer.Exit):
        run_each([Path("a.xyz"), Path("b.xyz")], Writing(), plan)
    assert Path("b.out").read_text() == "a"


def test_two_jobs_may_not_share_a_picture():
    with pytest.raises(UserError, match="would all be written to same.png"):
        run_each(
            input_paths(["*.xyz"]), Writing(), lambda it: replace(scene_job(it), extras=lambda _: [Path("same.png")])
        )


@pytest.mark.parametrize("damage", [lambda raw: b"", lambda raw: raw[:2000], lambda raw: raw[:-99] + bytes(99)])
def test_a_damaged_output_is_replaced_only_with_overwrite(damage, capsys):
    run_each([Path("a.xyz")], Writing(), scene_job)
    output = Path("a.scene.h5")
    output.write_bytes(damage(output.read_bytes()))
    with pytest.raises(typer.Exit):
        run_each([Path("a.xyz")], Writing(skip_existing=True), scene_job)
    assert "damaged; replace it with --overwrite" in capsys.readouterr().err
    run_each([Path("a.xyz")], Writing(skip_existing=True, overwrite=True), scene_job)
    assert np.array_equal(Stage(output).read("values", np.ndarray), np.arange(1, 999))


def test_kept_features_of_other_weights_or_damaged_are_not_reused(monkeypatch):
    def made(weights, overwrite=False):
        monkeypatch.setattr(segmenter, "weights_of", lambda _: {"weights": weights})
        return segmenter.Segmenter(FeatureExtractor(), type("Labeller", (), {"recipe": ""}), Path(), overwrite)

    source, kept = SceneSource(Path("a.xyz")), Path("a.features.h5")
    with create_stage(kept, made("base")._features_recipe(source)):
        pass
    assert made("base")._can_reuse(source, kept)
    with pytest.raises(UserError, match="other inputs or options"):
        made("tuned")._can_reuse(source, kept)
    os.truncate(kept, 200)
    with pytest.raises(UserError, match="damaged.*--overwrite"):
        made("base")._can_reuse(source, kept)
    assert not made("base", overwrite=True)._can_reuse(source, kept)


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 2000)])
def test_a_lost_or_damaged_tile_is_cut_again(ou3d, town_file, damage):
    ou3d("tile", town_file)
    tile = Path("tiles/tile-00000.h5")
    whole = tile.read_bytes()
    assert ou3d("tile", town_file, "--skip-existing") == "tiles/manifest.h5\n"
    damage(tile)
    ou3d("tile", town_file, "--skip-existing", "--overwrite")
    assert tile.read_bytes() == whole  # so labels that were made from it still merge
