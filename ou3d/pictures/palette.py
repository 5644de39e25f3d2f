"""Colours for classes, scores and features. Pictures, the viewer and exports all use these."""

import colorsys
import re
from collections.abc import Iterator, Sequence
from itertools import count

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
    chosen, spare = [UNLABELLED] * (len(names) + 1), _spare_colours()
    # "Grass" has first call on green, ahead of "football field".
    for label, name in sorted(enumerate(map(plain_name, names), 1), key=lambda item: item[1].count(" ")):
        free = (colour for colour in _usual(name) if colour not in chosen and colour not in given.values())
        chosen[label] = given.get(name) or next(free, None) or next(spare)
    return np.array([list(bytes.fromhex(colour[1:])) for colour in chosen], np.uint8)


def _usual(name: str) -> Iterator[str]:
    """The last word says most about what a thing is: a "road bridge" is a bridge."""
    for word in reversed(re.findall(r"\w+", name.replace("car park", "parking"))):
        for things, colours in USUAL.items():
            if {word, word.removesuffix("s"), word.removesuffix("es")} & set(things.split()):
                yield from colours


def _spare_colours() -> Iterator[str]:
    """Steps of the golden angle keep any number of hues well apart."""
    for step in count():
        rgb = colorsys.hsv_to_rgb(0.76 + 0.381966 * step, (0.5, 0.75, 0.35)[step % 3], 0.95 - 0.3 * (0.43 * step % 1))
        yield "#" + bytes(round(255 * channel) for channel in rgb).hex()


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
