"""Pictures laid out on a page, with titles, scale bars and a legend."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ou3d.pictures.canvas import PAPER

INK, FAINT = (35, 38, 45), (115, 120, 130)
MOST_KEYS, LONGEST_NAME = 60, 48
NARROWEST = 28  # text heights


@dataclass(frozen=True)
class Panel:
    title: str
    image: Image.Image
    pixel: float | None = None  # metres, for a scale bar


@dataclass(frozen=True)
class Key:
    """An entry of the legend. Several colours make a ramp."""

    colours: np.ndarray  # uint8 [3] or [N, 3]
    name: str
    note: str = ""


def class_keys(names: Sequence[str], colours: np.ndarray, counts: np.ndarray) -> list[Key]:
    """Each class with its share of the points; of very many, the largest. Label 0 comes first in the arrays."""
    listed = np.sort(np.argsort(-counts[1:], kind="stable")[:MOST_KEYS]) + 1
    keys = [
        Key(colours[label], ("unlabelled", *names)[label], f"{100 * counts[label] / max(counts.sum(), 1):.1f} %")
        for label in [*listed, *[0] * bool(counts[0])]
    ]
    return keys + [Key(np.array(PAPER, np.uint8), "", f"and {len(names) - MOST_KEYS} more")] * (len(names) > MOST_KEYS)


def sheet(panels: Sequence[Panel], keys: Sequence[Key] = (), columns: int = 3, note: str = "") -> Image.Image:
    width, height = np.max([panel.image.size for panel in panels], axis=0).tolist()
    columns, em = min(columns, len(panels)), max(13, round(max(width, height) / 42))
    font, gap = font_of(em), round(0.7 * em)
    step_x, step_y = width + gap, height + 2 * em
    page_width = max(gap + columns * step_x, NARROWEST * em)
    top = -(-len(panels) // columns) * step_y + gap
    places = _flow([_key_width(key, em) for key in keys], page_width - 2 * gap)
    bottom = top + round(1.6 * em) * (places[-1][1] + 1 if keys else 0)
    page = Image.new("RGB", (page_width, bottom + (round(1.4 * em) if note else 0)), PAPER)
    draw = ImageDraw.Draw(page)
    for number, panel in enumerate(panels):
        x, y = gap + number % columns * step_x, 2 * em + number // columns * step_y
        page.paste(panel.image, (x, y))
        room = (page_width if columns == 1 else step_x) - 2 * gap
        draw.text((x, y - em // 2), fitted(panel.title, font, room), INK, font, "ls")
        if panel.pixel:
            _scale_bar(draw, x + gap, y + panel.image.height - gap, panel.pixel, width, em)
    for key, (x, line) in zip(keys, places, strict=True):
        _draw_key(page, key, gap + x, top + line * round(1.6 * em), em)
    draw.text((gap, bottom), note, FAINT, font_of(round(0.8 * em)))
    return page


@cache
def font_of(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype("DejaVuSans.ttf", size)
    except OSError:  # Pillow's own is always there, but has few letters beyond ASCII
        return ImageFont.load_default(size)


def fitted(text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, room: float) -> str:
    text = " ".join(text.split())
    while len(text) > 4 and font.getlength(text) > room:
        text = text[:-4] + "..."
    return text


def _key_parts(key: Key, em: int) -> tuple[int, str, int]:
    """The width of the swatch, the name as shown, and where the note starts."""
    swatch, name = em * (1 if key.colours.ndim == 1 else 8), fitted(key.name, font_of(em), LONGEST_NAME * em / 2.5)
    return swatch, name, round(swatch + 0.8 * em + font_of(em).getlength(name))


def _key_width(key: Key, em: int) -> int:
    return round(_key_parts(key, em)[2] + font_of(em).getlength(key.note) + 1.5 * em)


def _draw_key(page: Image.Image, key: Key, x: int, y: int, em: int) -> None:
    swatch, name, note_at = _key_parts(key, em)
    page.paste(Image.fromarray(key.colours.reshape(1, -1, 3)).resize((swatch, em)), (x, y))
    draw = ImageDraw.Draw(page)
    draw.text((x + swatch + 0.4 * em, y + em / 2), name, INK, font_of(em), "lm")
    draw.text((x + note_at, y + em / 2), key.note, FAINT, font_of(em), "lm")


def _flow(widths: Sequence[int], room: int) -> list[tuple[int, int]]:
    """The offset and the line of each item, set like words."""
    places, x, line = [], 0, 0
    for width in widths:
        if x and x + width > room:
            x, line = 0, line + 1
        places.append((x, line))
        x += width
    return places


def scale_length(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is not over `most`."""
    power = 10.0 ** np.floor(np.log10(most))
    return float(max(step * power for step in (1, 2, 5) if step * power <= most * (1 + 1e-9)))


def _scale_bar(draw: ImageDraw.ImageDraw, left: int, bottom: int, pixel: float, width: int, em: int) -> None:
    metres = scale_length(pixel * max(width / 4, em))
    text, font, pad = f"{metres:g} m", font_of(round(0.85 * em)), em // 2
    end, middle = left + pad + round(metres / pixel), bottom - 0.7 * em
    draw.rounded_rectangle((left, bottom - 1.4 * em, end + 2 * pad + font.getlength(text), bottom), pad // 2, PAPER)
    draw.rectangle((left + pad, middle - em / 10, end - 1, middle + em / 10), INK)
    draw.text((end + pad, middle), text, INK, font, "lm")
