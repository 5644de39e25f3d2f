"""Phrases as vectors. They are cached on disk, so that a phrase seen before needs no model, nor even torch."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from ou3d.core.devices import pick_device
from ou3d.core.errors import UserError
from ou3d.core.hub import Space, cache_folder
from ou3d.core.progress import track
from ou3d.core.vectors import unit
from ou3d.encoders import family
from ou3d.files.atomic import try_to_keep

TEMPLATES = ("{}", "a photo of {}.", "an aerial view of {}.")


class Phrases:
    def __init__(self, space: Space, device: str = "auto", model: str | None = None) -> None:
        """`model` says where the space's model is now, if it has moved."""
        self.space, self.device, self.model = space, device, model
        self.known: dict[str, np.ndarray] = {}
        if model:
            space.require(Space.of(model))

    def __call__(self, phrases: Sequence[str]) -> np.ndarray:
        """Unit vectors, float32 [phrases, width]."""
        phrases = [" ".join(phrase.lower().replace("_", " ").split()) for phrase in phrases]
        new = [phrase for phrase in dict.fromkeys(phrases) if not self._recall(phrase)]
        for phrase in track(new, "phrases", len(new)):
            # One phrase a batch: in bf16, its company would change its last digits, and so a few labels.
            self.known[phrase] = unit(unit(self._encode([template.format(phrase) for template in TEMPLATES])).mean(0))
            try_to_keep(self._path(phrase), partial(np.save, arr=self.known[phrase]))
        return np.stack([self.known[phrase] for phrase in phrases])

    def all_kept(self) -> bool:
        """Whether a later run will find every phrase so far in the cache."""
        later = Phrases(self.space, self.device, self.model)
        return all(map(later._recall, self.known))

    def load(self) -> None:
        """Load the text tower now, where otherwise the first new phrase would."""
        self._encode([""])

    def release(self) -> None:
        """Free the text tower's memory; it loads again if a new phrase needs it."""
        vars(self).pop("_encode", None)

    @cached_property
    def _encode(self) -> Callable[[list[str]], np.ndarray]:
        model = self.model or self.space.locate()
        if not hasattr(module := family(model), "Text"):
            raise UserError(f"{self.space.model} does not read text; make the features with a vision-language --model")
        return module.Text(model, pick_device(self.device))

    @cached_property
    def _folder(self) -> Path:
        """Features that record no hash of all the weights take it from the encoder that will read their phrases."""
        space = self.space if self.space.weights else Space.of(self.model or self.space.locate())
        return cache_folder() / "phrases" / f"{space.identity}-{space.weights}"

    def _recall(self, phrase: str) -> bool:
        if phrase not in self.known:
            with suppress(OSError, ValueError, EOFError):
                self.known[phrase] = np.load(self._path(phrase))
        return phrase in self.known

    def _path(self, phrase: str) -> Path:
        name = hashlib.sha256(repr((TEMPLATES, phrase)).encode()).hexdigest()[:32]
        return self._folder / f"{name}.npy"
