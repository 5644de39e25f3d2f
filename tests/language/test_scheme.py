import json
import random

import pytest

from ou3d.core.errors import UserError
from ou3d.language.scheme import BUILT_IN, KEYS, parse_scheme, read_scheme, split_phrases, typed_scheme


@pytest.mark.parametrize("separator", [",", " , ", "; ", "\n", "\r\n", "，", "、", "；", "، ", ", ,"])
@pytest.mark.parametrize(
    "form",
    [
        "road{}red car",
        " road{}red car,",
        '["road"{}"red car"]',
        "'road{}red car'",
        "“road”{}[red car]",
        "(road{}red car)",
    ],
)
def test_classes_as_people_type_them(form, separator):
    assert typed_scheme(form.format(separator)).names == ("road", "red car")


@pytest.mark.parametrize(
    "phrase",
    [
        'pipe 12"',
        "car [parked]",
        "[old] car",
        'sign "stop"',
        '"stop" or "go"',
        "players'",
        "'70s car",
        "tree (oak, ash)",
    ],
)
def test_marks_that_belong_to_a_phrase_stay(phrase):
    assert typed_scheme(phrase).names == (phrase,)
    assert typed_scheme(f"{phrase}, road").names == typed_scheme(f"[{phrase}, road]").names == (phrase, "road")


def test_an_apostrophe_does_not_close_a_quotation():
    assert typed_scheme("'driver's cab', 'road'").names == ("driver's cab", "road")


def test_splitting_loses_no_letter():
    draw = random.Random(0)
    for _ in range(2000):
        text = "".join(draw.choices("ab ,、\n[]()'\"“”", k=draw.randrange(16)))
        assert [*filter(str.isalpha, "".join(split_phrases(text)))] == [*filter(str.isalpha, text)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" , ", "no classes"),
        ("Car,car", "twice"),
        ("a," + "b" * 201, "limit"),
        (",".join(map(str, range(1001))), "limits"),
        ("tree,caf\udce9", "not valid text"),
    ],
    ids=["empty", "twice", "long", "many", "undecodable"],
)
def test_bad_class_lists_are_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        typed_scheme(text)


def test_one_class_is_looked_for_and_never_labels_everything():
    assert not typed_scheme("car").exhaustive


@pytest.mark.parametrize("name", [file.name.removesuffix(".toml") for file in BUILT_IN.iterdir()])
def test_built_in_schemes_give_each_code_one_class(name):
    codes = [code for each in read_scheme(name).classes for code in each.codes]
    assert len(codes) == len(set(codes)) > 1


@pytest.mark.parametrize("seed", range(10))
def test_a_written_scheme_reads_back(seed, tmp_path):
    draw = random.Random(seed)
    entries = [
        {
            "name": f"{number} " + "".join(draw.choices('aé屋,"\\ ', k=6)),
            "prompts": [f"thing {draw.random()}" for _ in range(draw.randint(1, 3))],
            "code": draw.randrange(256),
            "height": sorted([draw.uniform(-1, 9), draw.uniform(-1, 9)]),
        }
        for number in range(draw.randint(1, 5))
    ]
    lines = [line for entry in entries for line in ["[[class]]", *(f"{k} = {json.dumps(v)}" for k, v in entry.items())]]
    (tmp_path / "s.toml").write_text("\r\n".join(lines), draw.choice(["utf-8", "utf-8-sig"]))
    for entry, found in zip(entries, read_scheme(str(tmp_path / "s.toml")).classes, strict=True):
        assert [found.name, list(found.prompts), found.code, list(found.expectations["height"])] == [*entry.values()]


def test_any_document_gives_a_scheme_or_one_line():
    draw, outcomes = random.Random(0), set()
    values = [1, -1, 2.5, True, "", "a", "#12ab34", [], [1], [2, 1], [0, 2], ["a"], [[1, 2]], [[1]], {}, [{}], 10**9]
    for _ in range(3000):
        entry = {"name": "x", **{draw.choice([*sorted(KEYS), "typo"]): draw.choice(values) for _ in range(2)}}
        try:
            outcomes.add(len(parse_scheme({"class": draw.choice([[entry], [entry], entry, values])}, "s").classes))
        except UserError as error:
            outcomes.add(str(error).count("\n"))
    assert outcomes == {0, 1}


def test_asprs_keeps_its_label_numbers():
    first = ("ground", "vegetation", "building", "water", "bridge", "other")
    classes = read_scheme("asprs").classes
    assert tuple(each.name for each in classes[:6]) == first
    assert [each.code for each in classes] == [2, 5, 6, 9, 17, 1, 14, 15, 7, 18]
