"""The examples in the docs run as they are written."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from ou3d.files.clouds import read_classification
from ou3d.language.scheme import parse_scheme
from ou3d.settings.traits import TRAITS

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return "".join(re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


def test_the_tutorial(tmp_path):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", blocks("tutorial.md", "sh")], cwd=tmp_path, env=environment, check=True
    )
    made = "pond.png", "cars.gpkg", "terrain.tif", "footprints.gpkg", "stages/town.labelled.laz"
    assert all((tmp_path / name).stat().st_size for name in made)
    pond = read_classification(tmp_path / "town.laz") == 9
    assert (read_classification(tmp_path / "classified.laz")[pond] == 2).mean() > 0.9


def test_the_python_page():
    names = {}
    exec(blocks("python.md", "python"), names)
    assert set(names["labels"].label) == {1, 2, 3}
    assert (names["found"].label == names["labels"].label).all() and names["cars"].label.any()
    assert names["per_point"].shape == (len(names["xyz"]), 2)


def test_the_page_on_words():
    assert parse_scheme(tomllib.loads(blocks("words.md", "toml")), "words.md").names == ("vine", "ground")
    caps = re.findall(r"^\| `(\w+)` \|.*\| (\d+) \|$", (ROOT / "docs/words.md").read_text(), re.MULTILINE)
    assert {trait: int(cap) for trait, cap in caps} == {name: trait.cap for name, trait in TRAITS.items()}


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
