"""The real model's features of the generated town, put to many questions."""

from dataclasses import replace

import numpy as np
import pytest

from ou3d import town as codes
from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.encoders.phrases import Phrases
from ou3d.evidence.question import Question
from ou3d.evidence.sources import Clues, appearance, shape
from ou3d.evidence.weights import Weights, weights_for
from ou3d.files.layouts import Features, Scene
from ou3d.files.stage import Stage
from ou3d.language.knowledge import Knowledge, read_concepts
from ou3d.language.scheme import Class, Scheme, parse_scheme, typed_scheme
from ou3d.language.senses import Sense
from ou3d.objects.judge import Judge
from ou3d.openurban3d.query import similarities
from ou3d.settings import Querying
from ou3d.settings.profiles import PROFILES


@pytest.fixture(scope="module")
def stored(chain):
    stage = Stage(chain / "town.features.h5")
    features = stage.read("features", Features)
    return stage.read("scene", Scene), features, Phrases(features.space)


@pytest.fixture(scope="module")
def ask(stored):
    scene, features, phrases = stored

    def answer(scheme, **querying):
        scheme = typed_scheme(scheme) if isinstance(scheme, str) else scheme
        return Question(scheme, phrases, "aerial", Querying(**querying))(scene, features).per_point(scene)

    return answer


@pytest.mark.parametrize(
    "words", ["road,grass,tree,building,car,water", "avenue,turf,woodland,dwellings,automobile,pond"]
)
def test_every_class_of_the_town_is_found(ask, town, words):
    label = ask(words).label
    for number, code in enumerate([codes.ROAD, codes.GROUND, codes.TREE, codes.HOUSE, codes.CAR, codes.WATER], 1):
        assert (label[town[2] == code] == number).mean() > 0.8


def test_a_partly_trusted_sense_gets_that_part_of_its_shapes_log_odds(stored):
    scene, features, phrases = stored
    house, weights = Question(typed_scheme("house"), phrases, "aerial", Querying()).senses[0], Weights()
    none, some, full = shape(Clues(scene, features), [replace(house, trust=each) for each in (0, 0.3, 1)], weights)
    assert np.ptp(none) < 1e-4 < np.ptp(full) and np.allclose(some, 0.7 * none + 0.3 * full, atol=1e-4)


def test_a_broad_class_takes_what_no_other_claims(ask, town):
    road = town[2] == codes.ROAD
    assert (ask("ground,vegetation,building").label[road] == 1).mean() > 0.95
    assert (ask("ground,vegetation,building,road").label[road] == 4).mean() > 0.9


def test_find_marks_one_thing_or_nothing(ask, town):
    found = ask("building")
    assert ((found.label == 1) == (town[2] == codes.HOUSE)).mean() > 0.98
    assert ((found.score >= 0.5) == (found.label == 1)).all()
    assert ask("giraffe").label.mean() < 0.005


def test_min_score_leaves_doubtful_points_unlabelled(ask):
    free, strict = ask("road,grass,tree,car"), ask("road,grass,tree,car", min_score=0.9)
    assert 0 < (strict.label == 0).mean() < 1
    assert (strict.label == free.label * (free.score >= 0.9)).all()


def test_without_priors_the_label_is_the_highest_cosine(ask, stored):
    scene, features, phrases = stored
    best = similarities(features, phrases(["road", "tree", "building"])).argmax(axis=1) + 1
    assert (ask("road,tree,building", priors=False).label == best[features.unit_of_voxel][scene.voxel_of_point]).all()


def test_a_scheme_overrides_what_is_known(ask, town):
    classes = [
        {"name": "high", "prompts": ["roof"], "height": [6.5, 99]},
        {"name": "low", "prompts": ["roof"], "height": [0, 6]},
    ]
    found = ask(parse_scheme({"class": classes}, "test"))
    roof = town[2] == codes.HOUSE
    assert (found.label[roof & (found.height > 7)] == 1).mean() > 0.9
    assert (found.label[roof & (found.height < 5.5)] == 2).mean() > 0.9


def test_phrases_reach_concepts_by_meaning_or_not_at_all(stored):
    meaning = Knowledge(stored[2], "aerial").meaning
    assert [meaning(phrase).concept.name for phrase in ("lorry", "Gebäude", "overpass")] == [
        "truck",
        "building",
        "bridge",
    ]
    assert meaning("giraffe").trust == 0
    assert meaning("red car").narrower
    assert not meaning("cars").narrower


@pytest.mark.parametrize("kind", ["aerial", "indoor"])
def test_concepts_refer_only_to_one_another(kind):
    concepts = read_concepts(kind)
    assert {name for concept in concepts for name in concept.within} <= {concept.name for concept in concepts}


@pytest.mark.parametrize("kinds", [("aerial", "street"), ("indoor",)])
def test_every_shape_has_a_concept_and_concepts_name_no_others(kinds):
    named = {name for concept in read_concepts(kinds[0]) for name in concept.shapes}
    assert named == {name for kind in kinds for name in PROFILES[kind].shapes}


def test_a_scene_that_recorded_no_shapes_still_answers(stored):
    scene, features, phrases = stored
    question = Question(typed_scheme("ground,tree,building,car"), phrases, "aerial", Querying())
    released = replace(scene, shapes=None, intensity=None, echo=None, votes=None)
    assert (question(released, features).label == question(scene, features).label).mean() > 0.999


def test_text_from_another_encoder_is_refused(stored):
    with pytest.raises(UserError, match="cannot be mixed"):
        Phrases(Space(stored[1].space.model, "other weights"))(["car"])


def test_other_weights_can_be_passed_in(stored):
    scene, features, phrases = stored
    question = Question(typed_scheme("road,grass,tree,building"), phrases, "aerial", Querying())
    usual, cooler = (
        question(scene, features),
        question(scene, features, replace(weights_for(scene, features), temperature=100)),
    )
    assert (usual.label == cooler.label).all() and cooler.score.mean() < usual.score.mean() - 0.05
    blind = question(scene, features, Weights(shape=0, renders=0, expectations=0, indirect=0))
    assert blind.score == pytest.approx(0.25)


def test_paint_counts_only_where_a_photo_sees(stored):
    scene, features, phrases = stored
    senses, part = [Sense(1, ("tree",), Knowledge(phrases, "aerial"))], scene.superpoints[1]

    def looks(painted, photographed):
        cloud = replace(scene, painted=painted), replace(features, photographed=photographed)
        return appearance(Clues(*cloud), senses, weights_for(*cloud))

    assert not looks(True, None).any()
    coloured, mixed = (each[0, scene.superpoints[0]] for each in (looks(False, None), looks(True, part % 2 == 0)))
    weights = weights_for(scene, features)
    assert mixed == pytest.approx(np.where(part % 2 == 0, coloured * weights.photos / weights.renders, 0), rel=1e-5)


def test_a_sense_knows_its_concept(stored):
    found = Question(typed_scheme("ground,lorry,giraffe"), stored[2], "aerial", Querying()).senses
    assert [sense.concept and sense.concept.name for sense in found[:3]] == ["ground", "truck", None]
    assert [(sense.label, sense.indirect) for sense in found[3:] if sense.concept.name == "road"] == [(1, True)]


def test_a_profile_words_its_own_phrases(stored, monkeypatch):
    monkeypatch.setitem(PROFILES, "street", replace(PROFILES["street"], templates=("{} in a street",)))
    (sense,) = Question(Scheme((Class("car", ("car",)),)), stored[2], "street", Querying(priors=False)).senses
    assert np.array_equal(sense.vector, stored[2](["car"], "street")[0])
    assert sense.vector @ stored[2](["car"])[0] < 0.999


@pytest.mark.parametrize(
    ("words", "enough"),
    [
        ("ground,vegetation,building", True),
        ("ground,trees,water,power line,pylon", True),
        ("road,grass,tree,building", False),
        ("ground,tree,building,car", False),
        ("ground,tree,red building", False),
        ("ground,tree,church", False),
        ("ground,tree,chimney", False),
        ("ground,tree,zeppelin", False),
        ("building", False),
    ],
)
def test_the_overview_answers_only_classes_that_shape_tells_apart(stored, words, enough):
    scene, features, phrases = stored
    for priors in True, False:
        judge = Judge(typed_scheme(words), phrases, "aerial", Querying(priors=priors))
        assert (judge.clues(scene, features).features.table is features.overview) == (enough and priors)
