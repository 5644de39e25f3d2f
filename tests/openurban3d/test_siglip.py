import weakref

import numpy as np
import torch
import transformers

from ou3d.core.hub import model_folder
from ou3d.core.vectors import normalised
from ou3d.encoders import siglip
from ou3d.features.masks import pool_regions
from ou3d.settings import DEFAULT_MODEL

CPU = torch.device("cpu")


@torch.no_grad()
def test_both_towers_and_the_pooling_agree_with_transformers(town):
    folder = model_folder(DEFAULT_MODEL)
    model = transformers.SiglipModel.from_pretrained(folder)
    sentences = ["a photo of a red car.", "bâtiment, 屋根"]
    ids = transformers.AutoTokenizer.from_pretrained(folder)(sentences, padding="max_length", max_length=64).input_ids
    expected = model.text_model(torch.tensor(ids)).pooler_output.numpy()
    assert (normalised(siglip.Text(DEFAULT_MODEL, CPU)(sentences)) * normalised(expected)).sum(1).min() > 0.999

    rgb = np.pad(np.resize(town[1], (200, 200, 3)), ((0, 24), (0, 24), (0, 0)), "reflect")
    region = np.add.outer(np.arange(224) // 100, 3 * (np.arange(224) // 150))
    tokens = model.vision_model(torch.from_numpy(rgb).permute(2, 0, 1)[None] / 127.5 - 1).last_hidden_state[0]
    # With a single key, attention is just its value and output projections.
    values = model.vision_model.head.attention(*[tokens[:, None]] * 3)[0].reshape(14, 14, -1).numpy()
    per_pixel = values.repeat(16, axis=0).repeat(16, axis=1)
    expected = np.stack([per_pixel[region == number].mean(0) for number in range(6)])
    found = pool_regions(siglip.Vision(DEFAULT_MODEL, CPU), rgb, region)[0]
    assert (found * normalised(expected)).sum(1).min() > 0.998


def test_a_text_tower_is_freed_as_soon_as_it_is_dropped():
    text = siglip.Text(DEFAULT_MODEL, CPU)
    tower = weakref.ref(text.tower)
    del text
    assert tower() is None
