"""Segment Anything's automatic masks (III-C1): a grid of prompts, filtered, thinned and laid out one per pixel.

The image is encoded whole, but each prompt is decoded against only the block of the embedding that it falls in,
and masks are judged on the decoder's small logits. Only those that are kept are enlarged.
"""

import itertools

import numpy as np
import torch
from torch.nn import functional as F

from ou3d.core.devices import fastest_dtype, in_batches
from ou3d.core.errors import UserError
from ou3d.core.hub import load_pretrained, model_file, pixel_statistics
from ou3d.features.regions import smallest_on_top

BLOCK = 16  # tokens on a side, of the embedding's 64
LEAST_QUALITY = 0.8  # the IoU that SAM predicts for its own mask
LEAST_STABILITY = 0.85  # IoU between the mask cut at a logit of 1 and at -1
DUPLICATE = 0.7  # IoU with a better mask
BATCH = 64  # prompts


class SegmentAnything:
    def __init__(self, model: str, points: int, device: torch.device) -> None:
        if (kind := model_file(model, "config.json").get("model_type")) != "sam":
            raise UserError(f"{model} is a {kind} model; give --sam-model one such as facebook/sam-vit-base")
        self.points, self.device, self.dtype = points, device, fastest_dtype(device)
        self.sam = load_pretrained("SamModel", model, device, torch.float32)  # bf16 would blur the prompts' positions
        self.sam.vision_encoder.to(self.dtype)
        self.sam.mask_decoder.to(self.dtype)
        self.positions = self.sam.get_image_wide_positional_embeddings().to(self.dtype)
        self.size, self.patch = self.sam.config.vision_config.image_size, self.sam.config.vision_config.patch_size
        self.mean, self.std = torch.tensor(pixel_statistics(model), device=device)

    def __call__(self, rgb: np.ndarray, occupied: np.ndarray) -> np.ndarray:
        """The mask of each pixel, int32 [H, W]; -1 for none, and wherever `occupied` is false."""
        scale, side = self.size / max(occupied.shape), BLOCK * self.patch
        embedding, prompts = self.embed(rgb), prompt_grid(occupied, self.points) * scale
        region, count = np.full((self.size, self.size), -1, np.int32), 0
        for top, left in itertools.product(range(0, self.size, side), repeat=2):
            if not len(here := prompts[(prompts // side == (left // side, top // side)).all(axis=1)]):
                continue
            if not len(logits := best_masks(*self.decode(embedding, here, top // self.patch, left // self.patch))):
                continue
            block = region[top : top + side, left : left + side]
            local = smallest_on_top((F.interpolate(logits[None], block.shape, mode="bilinear")[0] > 0).cpu().numpy())
            block[:] = np.where(local >= 0, local + count, -1)
            count += len(logits)
        rows, columns = (((np.arange(length) + 0.5) * scale).astype(int) for length in occupied.shape)
        return np.where(occupied, region[np.ix_(rows, columns)], -1)

    def embed(self, rgb: np.ndarray) -> torch.Tensor:
        """[1, 256, 64, 64], of the image with its longer side scaled to the model's and the other padded."""
        height, width = (max(round(side * self.size / max(rgb.shape[:2])), 1) for side in rgb.shape[:2])
        pixels = ((torch.from_numpy(rgb).to(self.device) / 255 - self.mean) / self.std).permute(2, 0, 1)[None]
        pixels = F.interpolate(pixels, (height, width), mode="bilinear", antialias=True)
        pixels = F.pad(pixels, (0, self.size - width, 0, self.size - height))
        return self.sam.get_image_embeddings(pixels.to(self.dtype))

    def decode(self, embedding: torch.Tensor, prompts: np.ndarray, row: int, column: int) -> tuple[torch.Tensor, ...]:
        """Logits [masks, h, w] over the block that starts at a token, and their qualities: three for each prompt."""
        block = (..., slice(row, row + BLOCK), slice(column, column + BLOCK))

        def decode_some(batch: slice) -> tuple[torch.Tensor, ...]:
            points = torch.tensor(prompts[batch], dtype=torch.float32, device=self.device)
            positive = points.new_ones(1, len(points), 1)
            sparse, dense = self.sam.get_prompt_embeddings(points[None, :, None], positive)
            inputs = embedding[block], self.positions[block], sparse.to(self.dtype), dense[block].to(self.dtype)
            return self.sam.mask_decoder(*inputs, multimask_output=True)

        decoded = in_batches(decode_some, len(prompts), BATCH)
        return tuple(torch.cat(parts, 1).flatten(0, 2).float() for parts in zip(*decoded, strict=True))


def prompt_grid(occupied: np.ndarray, points: int) -> np.ndarray:
    """Evenly spaced (x, y) in pixels, `points` along the longer side, on whatever is there."""
    step = max(occupied.shape) / points
    y, x = np.meshgrid(*(np.arange(step / 2, side, step) for side in occupied.shape), indexing="ij")
    return np.stack([x, y], -1)[occupied[y.astype(int), x.astype(int)]]


def best_masks(logits: torch.Tensor, quality: torch.Tensor) -> torch.Tensor:
    """The logits of the good and stable masks, best first, without any that repeats a better one."""
    stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
    order = quality.argsort(descending=True, stable=True)
    logits = logits[order[((quality >= LEAST_QUALITY) & (stability >= LEAST_STABILITY))[order]]]
    inside = (logits > 0).flatten(1).float()
    shared = inside @ inside.T
    repeats = (shared > DUPLICATE * (shared.diag() + shared.diag()[:, None] - shared)).cpu().numpy()
    kept: list[int] = []
    for mask in range(len(logits)):
        if not repeats[mask, kept].any():
            kept.append(mask)
    return logits[kept]
