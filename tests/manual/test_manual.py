import os
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from ou3d.commands.app import build_app
from ou3d.files.stage import MADE_BY

FOLDER = Path(__file__).parents[2] / "man"
GENERATOR = runpy.run_path(str(FOLDER / "generate.py"))


@pytest.fixture(scope="module")
def commands():
    return typer.main.get_command(build_app()).commands


def test_the_pages_are_current():
    written, current = {path.name: path.read_text() for path in FOLDER.glob("*.[15]")}, GENERATOR["pages"]()
    stale = [name for name in written | current if written.get(name) != current.get(name)]
    assert not stale, "run `python man/generate.py`"


def test_every_option_is_explained_and_every_example_names_real_ones(commands):
    for verb, command in commands.items():
        assert all(parameter.help for parameter in command.params), verb
        known = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
        examples = "\n".join(GENERATOR["help_parts"](command)[2]).replace("\\\n", " ").replace("|", "\n").splitlines()
        calls = [shlex.split(line.partition(f"ou3d {verb}")[2]) for line in examples if f"ou3d {verb}" in line]
        assert calls, f"{verb} has no example"
        assert {word.split("=")[0] for call in calls for word in call if word.startswith("--")} <= known, verb


def test_the_layouts_are_complete():
    assert GENERATOR["header_attributes"]() == list(GENERATOR["HEADER"])
    assert MADE_BY.keys() <= GENERATOR["KINDS"].keys()
    for record in GENERATOR["records"]():
        assert all(comment for name, comment in GENERATOR["fields"](record).items() if "array" in name), record


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_groff_shows_every_option(commands):
    for name, page in GENERATOR["pages"]().items():
        groff = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=500n"]
        done = subprocess.run(groff, input=page, capture_output=True, encoding="utf-8", check=True)
        assert not done.stderr, name
        if command := commands.get(name.removeprefix("ou3d-").removesuffix(".1")):
            for option in command.params:
                assert " ".join(option.help.replace("`", "").split()) in " ".join(done.stdout.split())


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_bash_completes_commands_options_and_choices():
    script = """
        eval "$(_OU3D_COMPLETE=source_bash ou3d)"
        offer() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ou3d_completion ou3d; echo "${COMPREPLY[@]}"; }
        offer ou3d exp; offer ou3d export --mi; offer ou3d render --device cu
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.stdout.splitlines() == ["export", "--min-score --min-area", "cuda"]
