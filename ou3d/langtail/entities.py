"""What there is in the pictures, according to a vision-language model (§3.1)."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL import Image

from ou3d.core.cache import cache_folder
from ou3d.core.hub import Space, load_pretrained, model_folder
from ou3d.files.atomic import try_to_keep
from ou3d.files.layouts import View
from ou3d.language.plurals import singular

# Asked for a list, a small model counts or rambles. Given the start of one, it names what it sees.
PROMPT, OPENING = "Describe this image.", " In this image we can see many things, such as"
LONGEST_ANSWER = 24  # tokens; after these a small model only repeats itself
CROP = 448  # pixels on a side
LONGEST_PHRASE = 3  # words; anything longer is a sentence
SEPARATORS = re.compile(r"[,;:.\n()\[\]]|\b(?:and|or|with|of|on|in|at|near|there (?:is|are)|see)\b")
FILLERS = re.compile(
    r"\b(?:an?|the|some|several|many|few|other|various|two|three|four|small|large|big|also|etc|\w+ colou?r(?:ed)?"
    r"|(?:group|lot|number|row|pile|couple|variety|kind|type)s? of)\b"
)
# Talk about the picture, which names nothing in the scene.
CHATTER = re.compile(
    r"\b(?:image|picture|photo|photograph|view|scene|object|thing|item|background|foreground|colou?r|pixel|sky|shadow"
    r"|cloud|text|map|top|bottom|left|right|middle|cent(?:er|re)|side"
    r"|this|that|it|i|we|is|are|no|none|nothing|list|comma)s?\b"
)


class Lister:
    """Asks about one picture at a time. Answers are cached on disk, and the model loads only for a new picture."""

    def __init__(self, model: str, device: torch.device) -> None:
        self.model, self.device = model, device
        self.folder = cache_folder() / "answers" / str(Space.of(model).weights)

    def __call__(self, picture: np.ndarray) -> str:
        name = hashlib.sha256(repr((PROMPT, OPENING, LONGEST_ANSWER, picture.shape)).encode() + picture.tobytes())
        path = self.folder / f"{name.hexdigest()[:32]}.txt"
        with suppress(OSError):
            return path.read_text("utf-8")
        answer = self._ask(Image.fromarray(picture))
        try_to_keep(path, lambda partial: partial.write_text(answer, "utf-8"))
        return answer

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import AutoProcessor

        network = load_pretrained("AutoModelForImageTextToText", self.model, self.device)
        return network, AutoProcessor.from_pretrained(model_folder(self.model), do_image_splitting=False)

    def _ask(self, picture: Image.Image) -> str:
        network, processor = self._loaded
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}
        text = processor.apply_chat_template([turn], add_generation_prompt=True) + OPENING
        given = processor(text=text, images=[picture], return_tensors="pt").to(self.device, network.dtype)
        tokens = network.generate(**given, max_new_tokens=LONGEST_ANSWER, do_sample=False)
        reply = tokens[0, given["input_ids"].shape[1] :]
        answer = processor.decode(reply, skip_special_tokens=True)
        return answer if len(reply) < LONGEST_ANSWER else re.sub(r"[^,.]*$", "", answer)  # it was cut off mid-phrase


def pictures(view: View) -> Iterator[tuple[float, np.ndarray]]:
    """A photograph whole, or an orthographic sheet in crops; each with the share of it that shows the cloud."""
    height, width = view.index.shape
    side = CROP if view.camera.orthographic else max(height, width)
    for top in range(0, height, side):
        for left in range(0, width, side):
            crop = np.s_[top : top + side, left : left + side]
            yield np.count_nonzero(view.index[crop] >= 0) / side**2, view.rgb[crop]


def choose_pictures(views: Iterable[View], count: int) -> list[np.ndarray]:
    """At most `count`, evenly spread over those that are at least half as full as the fullest."""
    found = [each for view in views for each in pictures(view)]
    fullest = max((share for share, _ in found), default=0)
    return spread([picture for share, picture in found if share >= fullest / 2 and share], count)


def spread(items: Sequence[Any], count: int) -> list[Any]:
    count = min(count, len(items))
    return [items[(2 * step + 1) * len(items) // (2 * count)] for step in range(count)]


def clean(answer: str) -> list[str]:
    """The distinct short noun phrases of an answer, in lower case and in the singular."""
    phrases = []
    for part in SEPARATORS.split(FILLERS.sub(" ", answer.lower())):
        words = re.findall(r"[^\W\d_]+", part)
        if 0 < len(words) <= LONGEST_PHRASE and len(words[-1]) > 2 and not CHATTER.search(" ".join(words)):
            phrases.append(singular(" ".join(words)))
    return list(dict.fromkeys(phrases))


def vocabulary(answers: Iterable[str]) -> list[str]:
    """Every phrase once, the most often mentioned first."""
    return [phrase for phrase, _ in Counter(phrase for answer in answers for phrase in clean(answer)).most_common()]
