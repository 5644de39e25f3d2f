"""Bar charts, for the stage files that belong to no one place."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ou3d.files.layouts.langtail import Bank, Prototypes
from ou3d.files.stage import Stage
from ou3d.pictures.canvas import PAPER
from ou3d.pictures.palette import class_colours
from ou3d.pictures.sheet import FAINT, INK, Panel, fitted, font_of, sheet
from ou3d.settings.delivery import Framing

MOST_BARS = 40


def draw_bank(stage: Stage, framing: Framing) -> Image.Image:
    bank = stage.read("bank", Bank)
    return bar_chart(f"{stage.path.name}: points of each entity", bank.phrases, bank.points, framing.size)


def draw_prototypes(stage: Stage, framing: Framing) -> Image.Image:
    """The first branch's coarsest level: a partition of everything that was clustered."""
    from ou3d.langtail.predict import class_names

    prototypes = stage.read("prototypes", Prototypes)
    names = class_names(prototypes, np.arange(len(prototypes.head)))
    chosen = np.flatnonzero(prototypes.head == np.bincount(prototypes.head).argmin())
    title = f"{stage.path.name}: superpoints of each coarsest cluster"
    return bar_chart(title, [names[i] for i in chosen], prototypes.superpoints[chosen], framing.size)


def bar_chart(title: str, names: Sequence[str], sizes: np.ndarray, width: int) -> Image.Image:
    largest = np.argsort(-sizes, kind="stable")[:MOST_BARS]
    em, colours = max(width // 50, 6), class_colours([names[i] for i in largest])[1:]
    image, font = Image.new("RGB", (width, max(round(1.5 * em * len(largest)), 1)), PAPER), font_of(em)
    draw, start = ImageDraw.Draw(image), 0.35 * width
    for row, (i, colour) in enumerate(zip(largest, colours.tolist(), strict=True)):
        y, end = 1.5 * em * (row + 0.5), start + 0.5 * width * sizes[i] / max(sizes.max(), 1)
        draw.text((start - em / 2, y), fitted(names[i], font, start - em), INK, font, "rm")
        draw.rectangle((start, y - em / 2, end, y + em / 2), tuple(colour))
        draw.text((end + em / 2, y), f"{sizes[i]:,}", FAINT, font, "lm")
    return sheet([Panel(title, image)], note=f"The largest {MOST_BARS} of {len(sizes)}" * (len(sizes) > MOST_BARS))
