from dataclasses import replace

import numpy as np
import pytest

from ou3d.core.errors import UserError
from ou3d.files.clouds import read_labels
from ou3d.language.ask import asked_scheme
from ou3d.language.scheme import parse_scheme
from ou3d.openurban3d.labeller import Labeller
from ou3d.settings import Querying, Wording
from ou3d.viewer.notebook import read_examples
from ou3d.viewer.session import REST, Session


@pytest.fixture
def session(search, tmp_path):
    return Session(search, tmp_path)


def counts(session):
    return {entry["name"]: entry["points"] for entry in session.state()["legend"]}


def test_several_phrases_are_found_unless_the_choice_is_forced(session, search):
    session.ask("car, truck", forced=False)
    session.save()
    expected = Labeller(Wording(find="car, truck"), Querying()).label(search.scene, search.features).label
    assert np.array_equal(read_labels(session.saved).label, expected) and 0 < (expected > 0).mean() < 0.05
    session.ask("car, truck", forced=True)
    assert counts(session)[REST] == 0


@pytest.mark.parametrize(
    ("wording", "forced"),
    [(Wording(find="car,tree"), False), (Wording(classes="car,tree"), True), (Wording(scheme="asprs"), True)],
)
def test_the_command_line_presets_the_switch(search, tmp_path, wording, forced):
    scheme = asked_scheme(wording)
    session = Session(search, tmp_path, scheme)
    assert (session.forced, session.threshold, session.result.scheme) == (forced, 0 if forced else 0.5, scheme)
    assert Session(search, tmp_path, scheme, 0.7).threshold == 0.7


def test_a_scheme_survives_the_switch_and_an_edit(search, tmp_path):
    scheme = parse_scheme({"class": [{"name": "a, b", "prompts": ["car"]}, {"name": "c", "prompts": ["tree"]}]}, "s")
    session = Session(search, tmp_path, scheme)
    session.ask(session.words, forced=False)
    assert session.result.scheme == replace(scheme, exhaustive=False)
    session.ask("c, road", forced=False)
    assert [each.prompts for each in session.result.scheme.classes] == [("tree",), ("road",)]


def test_the_legend_has_every_class(session):
    session.ask(",".join(f"car {number}" for number in range(61)), forced=True)
    assert len(counts(session)) == 62 and sum(counts(session).values()) == len(session.search.scene.voxel_of_point)


def test_the_rest_is_unlike_road(session):
    session.ask("road, car", forced=False)
    colours, label = session.search.paint(session.result, session.threshold)
    assert int(colours[label == 0].min()) > colours[label == 1].mean() + 30


def test_a_click_gives_the_class_and_score_that_are_saved(session, search):
    session.ask("tree, road", forced=False)
    session.save()
    saved = read_labels(session.saved)
    for session.picked in range(0, 5000, 250):
        point, index = session.state()["point"], np.argmax(search.scene.voxel_of_point == search.shown[session.picked])
        assert point["score"] == saved.score[index]
        assert (point["name"] if point["labelled"] else REST) == (REST, *saved.names)[saved.label[index]]


def test_only_a_new_answer_is_saved_again(session, tmp_path):
    session.ask("car", forced=False)
    for threshold in (0.5, 0.5, 0.8):
        session.set_threshold(threshold)
        session.save()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["town.car.2.laz", "town.car.laz"]


def test_errors_name_no_option(session, monkeypatch, tmp_path):
    session.ask(" , ", forced=False)
    assert session.result is None
    session.report(UserError("the model is not there; give it with --model"))
    assert session.error == "the model is not there"
    session.ask("car", forced=False)
    monkeypatch.setattr(session.search, "moved_to", tmp_path / "gone.laz")
    with pytest.raises(UserError, match="gone.laz has moved or changed; put the original there"):
        session.save()


def test_saved_examples_give_query_the_same_answer_and_can_be_gone_on_from(ou3d, chain, session, search, tmp_path):
    session.ask("tree, road", forced=False)
    for session.picked, name in (10, "tree"), (2000, "road"), (3000, REST), (10, "road"):
        session.teach(name)
        assert session.state()["point"]["name"] == name
    session.save_examples()
    session.save()
    words = ["--find", "tree, road", "--examples", session.examples_saved]
    ou3d("query", chain / "town.features.h5", *words, "-o", tmp_path / "out.laz")
    assert np.array_equal(read_labels(tmp_path / "out.laz").label, read_labels(session.saved).label)
    examples = read_examples(session.examples_saved, session.result.scheme, search.coordinates)
    assert counts(Session(search, tmp_path, session.result.scheme, examples=examples)) == counts(session)


def test_examples_wait_while_other_words_are_asked(session):
    session.ask("tree", forced=False)
    untaught = counts(session)
    session.ask("car", forced=False)
    for session.picked, name in (10, "car"), (2000, REST):
        session.teach(name)
    taught = counts(session)
    session.ask("tree", forced=False)
    session.undo()
    assert counts(session) == untaught and (session.state()["examples"], session.state()["waiting"]) == (0, 2)
    session.ask("car", forced=False)
    assert counts(session) == taught and len(session.markers()) == 2
