"""Finding and counting in the generated town: four plots with three houses and a pond, six trees and three cars."""

import csv
import logging
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from ou3d import town as codes
from ou3d.encoders.phrases import Phrases
from ou3d.files.clouds import Labels, read_labels
from ou3d.files.layouts import Features
from ou3d.language.qualifiers import qualified
from ou3d.language.scheme import typed_scheme
from ou3d.objects.judge import Judge
from ou3d.scenes import read_features
from ou3d.settings import Querying


@pytest.fixture(scope="module")
def stored(chain):
    scene, features = read_features(chain / "town.features.h5")
    return scene, features, Phrases(features.space)


def labels(stored, words, exhaustive=False, **changes):
    scene, features, phrases = stored
    judge = Judge(typed_scheme(words, exhaustive), phrases, "aerial", Querying())
    return judge(replace(scene, **changes), features).per_point(scene).label


@pytest.mark.parametrize(
    ("phrase", "parts"),
    [
        ("White car", ("car", ("white",))),
        ("building with a red roof", ("building", ("red",))),
        ("flat-roofed house", ("house", ("flat",))),
        ("big gray van", ("van", ("large", "grey"))),
        ("low noise", ("low noise", ())),
        ("house with a thatched roof", ("house with a thatched roof", ())),
        ("orange", ("orange", ())),
    ],
)
def test_qualifiers_come_off_their_noun(phrase, parts):
    assert qualified(phrase, {"low noise"}) == parts


@pytest.mark.parametrize(("phrase", "count"), [("car", 3), ("house", 3), ("tree", 6)])
def test_export_counts_the_same_with_and_without_stored_objects(phrase, count, ou3d, chain, tmp_path):
    tables = []
    for name, options in ("with", ["--objects"]), ("without", []):
        ou3d("query", chain / "town.features.h5", "--find", phrase, *options, "-o", tmp_path / f"{name}.laz")
        ou3d("export", tmp_path / f"{name}.laz", "-o", tmp_path / f"{name}.csv")
        tables.append(list(csv.DictReader((tmp_path / f"{name}.csv").read_text("utf-8-sig").splitlines())))
    assert len(tables[0]) == read_labels(tmp_path / "with.laz").object.max() == count
    assert tables[0] == tables[1]


@pytest.mark.parametrize("phrase", ["bus", "church", "tennis court", "castle", "giraffe", "boat"])
def test_what_is_absent_finds_nothing(stored, phrase):
    assert not labels(stored, phrase).any()


@pytest.mark.parametrize(("phrase", "code"), [("house", codes.HOUSE), ("building", codes.HOUSE), ("car", codes.CAR)])
def test_shape_alone_finds_what_has_a_shape_of_its_own(stored, town, phrase, code):
    found = labels(stored, phrase, painted=True) > 0
    assert found[town[2] == code].mean() > 0.8 and found[town[2] != code].mean() < 0.01


def test_a_forced_choice_counts_only_what_is_the_size_of_a_car(stored, town):
    scene, features, phrases = stored
    houses_as_cars = scene.shapes | {"vehicle": np.maximum(scene.shapes["vehicle"], scene.shapes["building"])}
    scene = replace(scene, painted=True, shapes=houses_as_cars | {"building": 0 * scene.shapes["building"]})
    found = Judge(typed_scheme("road,tree,car"), phrases, "aerial", Querying())(scene, features).per_point(scene)
    counted, house = Labels(found.label, found.score, ()).undoubted == 3, town[2] == codes.HOUSE
    assert counted[town[2] == codes.CAR].mean() > 0.8
    assert (found.label[house] == 3).mean() > 0.5 and counted[house].mean() < 0.1


def test_a_colour_narrows_to_whole_objects(stored, town):
    scene, car = stored[0], town[2] == codes.CAR
    western = car & (town[0][:, 0] < 21)
    rgb = scene.rgb.copy()
    rgb[scene.voxel_of_point[car]], rgb[scene.voxel_of_point[western]] = (235, 235, 235), (190, 30, 40)
    red, white = (labels(stored, f"{colour} car", rgb=rgb) > 0 for colour in ("red", "white"))
    assert red[western].mean() > 0.8 and not red[car & ~western].any()
    assert white[car & ~western].mean() > 0.8 and not white[western].any()
    forced = labels(stored, "red car,white car,ground,tree,building", exhaustive=True, rgb=rgb)
    assert (forced[western] == 1).mean() > 0.8 and (forced[car & ~western] == 2).mean() > 0.8


def test_a_steep_roof_is_pitched_and_not_flat(stored, town):
    steep = (town[2] == codes.HOUSE) & (town[0][:, :2] < 33).all(1)
    assert labels(stored, "house with a pitched roof")[steep].mean() > 0.95
    assert not labels(stored, "flat roof")[steep].any()


def test_it_is_said_how_a_phrase_was_taken(stored, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("ou3d"), "propagate", True)
    caplog.set_level(logging.INFO, "ou3d")
    labels(stored, "football pitch,lorry,giraffe,car")
    assert not labels(stored, "red car", painted=True).any()
    labels(stored, "person", survey=replace(stored[0].survey, voxel=1.0))
    said = "\n".join(caplog.messages)
    assert '"football pitch" is taken as soccer pitch' in said and '"lorry" is taken as something like truck' in said
    assert '"giraffe" is like nothing' in said and '"car"' not in said
    assert '"red car" cannot be told without colour' in said and '"person" is too small' in said


@pytest.mark.parametrize(("words", "exhaustive"), [("chimney", False), ("chimney,building,ground,tree", True)])
def test_a_chimney_is_what_stands_on_a_roof(stored, town, scene_of, words, exhaustive):
    def found_in(xyz):
        scene, phrases = scene_of(xyz), stored[2]
        return labels((scene, Features.blank(scene, phrases.space), phrases), words, exhaustive) == 1

    xyz, house = town[0].copy(), (town[2] == codes.HOUSE) & (town[0][:, :2] < 33).all(1)
    off = np.abs(xyz[:, :2] - xyz[house, :2].mean(0)).max(1)
    dormer = (np.abs(xyz[:, :2] - (49.4, 21.2)) < 1.5).all(1)  # on another house, and as small as a chimney stack
    assert not found_in(xyz)[~dormer].any()
    xyz[off < 0.5, 2] += 1.5
    found = found_in(xyz)
    assert found[off < 0.5].mean() > 0.6 and not found[(off > 1) & ~dormer].any()


def test_a_faded_red_roof_with_a_shaded_side_is_red_and_not_grey(stored, town):
    scene, house = stored[0], (town[2] == codes.HOUSE) & (town[0][:, :2] < 33).all(1)
    rgb = scene.rgb.copy()
    rgb[scene.voxel_of_point[house]] = 85, 87, 92
    assert labels(stored, "house with a grey roof", rgb=rgb)[house].mean() > 0.95
    rgb[scene.voxel_of_point[house & (town[0][:, 0] > town[0][house, 0].mean())]] = 150, 128, 122
    assert labels(stored, "house with a red roof", rgb=rgb)[house].mean() > 0.95
    assert not labels(stored, "house with a grey roof", rgb=rgb)[house].any()


def test_buildings_that_a_walkway_joins_are_judged_apart(stored, scene_of):
    random = np.random.default_rng(0)
    xy = random.uniform((-25, -25), (75, 25), (60_000, 2))
    drum, hall = np.hypot(*xy.T) < 9, (np.abs(xy - (40, 0)) < (22, 9)).all(1)
    walkway = (np.abs(xy - (13, 0)) < (6, 1.2)).all(1)
    z = np.select([drum, hall, walkway], [9 - 0.2 * np.hypot(*xy.T), 11 - 0.4 * np.abs(xy[:, 1]), 3.2])
    scene = scene_of(np.column_stack([xy, z + random.normal(0, 0.02, len(z))]))
    stored = scene, Features.blank(scene, stored[2].space), stored[2]
    assert labels(stored, "building")[drum | hall].mean() > 0.95
    found = labels(stored, "round building") > 0
    assert found[drum].mean() > 0.9 and not found[hall].any()


@pytest.mark.parametrize(("prompt", "looks"), [("car", 1), ("pond", 0)])
def test_the_photo_is_searched_for_vehicles_only_if_the_prompt_is_one(stored, monkeypatch, prompt, looks):
    scene, features, phrases = stored
    monkeypatch.setattr("ou3d.objects.judge.outlines", outlines := Mock(return_value=np.zeros(1, int)))
    scheme = typed_scheme("car", False)
    scheme = replace(scheme, classes=(replace(scheme.classes[0], prompts=(prompt,)),))
    Judge(scheme, phrases, "aerial", Querying())(replace(scene, echo=np.zeros(len(scene.xyz), np.uint8)), features)
    assert outlines.call_count == looks
