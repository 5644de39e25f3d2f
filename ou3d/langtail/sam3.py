"""Masks for phrases from SAM 3, lifted to 3D (§3.1)."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from scipy import sparse
from tokenizers import Tokenizer
from torch.nn import functional as F

from ou3d.core.hub import load_pretrained, model_folder
from ou3d.files.layouts import Scene, View
from ou3d.views.projection import Projector

LEAST_SCORE = 0.5  # of an instance
TOKENS = 32  # the length that phrases were padded to in training


class Sam3:
    """Its processor needs torchvision, so the little that it does is done here."""

    def __init__(self, model: str, phrases: Sequence[str], device: torch.device) -> None:
        self.network, self.device = load_pretrained("Sam3Model", model, device, torch.float32), device
        self.size = self.network.config.vision_config.backbone_config.image_size
        tokenizer = Tokenizer.from_file(str(model_folder(model) / "tokenizer.json"))
        tokenizer.enable_truncation(TOKENS)
        tokenizer.enable_padding(length=TOKENS, pad_id=tokenizer.token_to_id("<|endoftext|>"))
        self.prompts = []
        for encoded in tokenizer.encode_batch(list(phrases)):
            ids, mask = (torch.tensor([each], device=device) for each in (encoded.ids, encoded.attention_mask))
            self.prompts.append({"text_embeds": self.network.get_text_features(ids, mask), "attention_mask": mask})

    def __call__(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The most confident phrase of each pixel, and that confidence: 0 where no mask covers it."""
        pixels = torch.from_numpy(rgb).to(self.device).permute(2, 0, 1)[None] / 127.5 - 1
        seen = self.network.get_vision_features(F.interpolate(pixels, self.size, mode="bilinear", antialias=True))
        phrase, best = np.zeros(rgb.shape[:2], np.int32), np.zeros(rgb.shape[:2], np.float32)
        for number, prompt in enumerate(self.prompts):
            found = self.network(vision_embeds=seen, **prompt)
            scores = (found.pred_logits.sigmoid() * found.presence_logits.sigmoid())[0]
            if (kept := scores > LEAST_SCORE).any():
                chance = F.interpolate(found.pred_masks[:, kept].sigmoid(), rgb.shape[:2], mode="bilinear")[0]
                confidence = ((chance > 0.5) * scores[kept, None, None]).amax(0).cpu().numpy()
                phrase[confidence > best], best = number, np.maximum(best, confidence)
        return phrase, best


def lift(
    scene: Scene, masked: Iterable[tuple[View, np.ndarray, np.ndarray]], phrases: int, device: torch.device
) -> np.ndarray:
    """Each voxel's phrase, or -1: the one with the most confidence over the views that pass the depth test."""
    project, votes = Projector(scene, device), sparse.csr_array((len(scene.xyz), phrases), dtype=np.float32)
    for view, phrase, confidence in masked:
        voxel, pixel, _ = project.seen_in(view)
        votes += sparse.csr_array((confidence.ravel()[pixel], (voxel, phrase.ravel()[pixel])), votes.shape)
    return np.where(votes.sum(axis=1) > 0, votes.argmax(axis=1), -1)
