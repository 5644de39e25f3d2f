"""Colours for classes, scores and features. Pictures, the viewer and exports all use these."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from ou3d.language.scheme import Scheme, plain_name

UNLABELLED = "#d9d9d9"
USUAL = {  # a thing's colours, for the first class that names it and then for others of its kind
    "road street highway asphalt carriageway": ("#5b616e", "#3d4149"),
    "parking paving paved concrete": ("#9aa0b4",),
    "footpath sidewalk pavement path trail": ("#e3d2b4",),
    "rail railway railroad track": ("#8a5a9e",),
    "ground terrain land floor": ("#c4b08a",),
    "soil earth dirt sand gravel rock": ("#b98d5c", "#e0c48c"),
    "grass lawn meadow field pitch farmland crop": ("#b3d37e", "#7fc97f"),
    "tree vegetation forest wood plant": ("#2f7d46", "#5aa469"),
    "shrub bush hedge": ("#7ba23f",),
    "building house roof church warehouse": ("#d9604a", "#a63d40"),
    "wall facade fence": ("#f2a65a", "#8c5e3c"),
    "water river lake canal sea pond pool": ("#3f83d1", "#6cc3e8"),
    "bridge": ("#b07cc6",),
    "car vehicle": ("#ffd21f", "#ff9f1c"),
    "truck van bus train boat ship": ("#19c3d6", "#1b7f9e"),
    "person people pedestrian bicycle bike": ("#f15bb5", "#c9184a"),
    "solar panel": ("#29339b",),
}
HEAT = np.array([(60, 20, 120), (170, 35, 115), (240, 85, 50), (253, 170, 20), (252, 245, 110)])
TERRAIN = np.array([(70, 105, 140), (105, 160, 150), (190, 205, 150), (240, 215, 150), (250, 245, 235)])


def class_colours(names: Sequence[str], scheme: Scheme | None = None) -> np.ndarray:
    """uint8 [1 + classes, 3], label 0 first. A scheme's colours come first; the others all differ."""
    given = {plain_name(each.name): each.colour for each in (scheme.classes if scheme else ()) if each.colour}
    chosen = {0: UNLABELLED}
    # "Grass" has first call on green, ahead of "football field".
    for label, name in sorted(enumerate(map(plain_name, names), 1), key=lambda item: item[1].count(" ")):
        free = (colour for colour in _usual(name) if colour not in (*chosen.values(), *given.values()))
        if colour := given.get(name) or next(free, None):
            chosen[label] = colour
    rgb = {label: list(bytes.fromhex(colour[1:])) for label, colour in chosen.items()}
    spare = _spare_colours(np.array(list(rgb.values())), len(names))
    return np.array([rgb.get(label) or next(spare) for label in range(len(names) + 1)], np.uint8)


def _usual(name: str) -> Iterator[str]:
    """The last word says most about what a thing is: a "road bridge" is a bridge."""
    for word in reversed(re.findall(r"\w+", name.replace("car park", "parking"))):
        for things, colours in USUAL.items():
            if {word, word.removesuffix("s"), word.removesuffix("es")} & set(things.split()):
                yield from colours


def _spare_colours(taken: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Up to `count` colours, each the farthest from those `taken` and those before it."""
    levels = np.linspace(50, 235, 6 + round(count ** (1 / 3))).round()  # short of black and white, so that relief shows
    cube = np.reshape(np.meshgrid(levels, levels, levels), (3, -1))
    offered = cube.compress(np.ptp(cube, axis=0) > 80, axis=1)  # greys would be lost against a dimmed scene

    def distance(colour: np.ndarray) -> np.ndarray:
        return np.square(offered - colour[:, None]).sum(axis=0)

    gap = reduce(np.minimum, map(distance, taken))
    for _ in range(count):
        yield (colour := offered[:, gap.argmax()])
        gap = np.minimum(gap, distance(colour))


def ramp(values: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """uint8 [..., 3] for values on 0-1."""
    table = np.stack([np.interp(np.arange(256), np.linspace(0, 255, len(stops)), channel) for channel in stops.T], -1)
    return table.astype(np.uint8)[(np.clip(values, 0, 1) * 255).astype(np.uint8)]


def dimmed(rgb: np.ndarray) -> np.ndarray:
    """A dark grey backdrop, against which any colour stands out."""
    grey = (25 + rgb @ np.array([0.17, 0.32, 0.06], np.float32)).astype(np.uint8)
    return np.repeat(grey[..., None], 3, -1)


def heat(rgb: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Scores glowing over a dimmed scene; the lowest let it show through."""
    opacity = np.clip(2.5 * score, 0, 1)[..., None]
    return (dimmed(rgb) * (1 - opacity) + ramp(score, HEAT) * opacity).astype(np.uint8)


def height_colours(z: np.ndarray) -> np.ndarray:
    low, high = np.percentile(z, [1, 99])
    return ramp((z - low) / max(high - low, 1e-3), TERRAIN)
