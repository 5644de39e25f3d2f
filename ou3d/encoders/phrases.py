"""Phrases as vectors. They are cached on disk, so that a phrase seen before needs no model, nor even torch."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from ou3d.core.cache import cache_folder
from ou3d.core.devices import pick_device
from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.core.progress import track
from ou3d.core.vectors import normalised
from ou3d.encoders import family
from ou3d.files.atomic import try_to_keep
from ou3d.settings.profiles import PROFILES


class Phrases:
    def __init__(self, space: Space, device: str = "auto", model: str | None = None) -> None:
        """`model` says where the space's model is now, if it has moved."""
        self.space, self.device, self.model = space, device, model
        self.known: dict[tuple[str, ...], np.ndarray] = {}  # by the sentences that a phrase is put in
        if model:
            space.require(Space.of(model))

    def __call__(self, phrases: Sequence[str], scene_kind: str = "aerial") -> np.ndarray:
        """Vectors of length 1, float32 [phrases, width]."""
        phrases = [" ".join(phrase.lower().replace("_", " ").split()) for phrase in phrases]
        worded = [tuple(template.format(phrase) for template in PROFILES[scene_kind].templates) for phrase in phrases]
        new = [sentences for sentences in dict.fromkeys(worded) if not self._recall(sentences)]
        for sentences in track(new, "phrases", len(new)):
            # One phrase a batch: in bf16, its company would change its last digits, and so a few labels.
            self.known[sentences] = normalised(normalised(self._encode(list(sentences))).mean(0))
            try_to_keep(self._path(sentences), partial(np.save, arr=self.known[sentences]))
        return np.stack([self.known[sentences] for sentences in worded])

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

    def _recall(self, sentences: tuple[str, ...]) -> bool:
        if sentences not in self.known:
            with suppress(OSError, ValueError, EOFError):
                self.known[sentences] = np.load(self._path(sentences))
        return sentences in self.known

    def _path(self, sentences: tuple[str, ...]) -> Path:
        return self._folder / f"{hashlib.sha256(repr(sentences).encode()).hexdigest()[:32]}.npy"
