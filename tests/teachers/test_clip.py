"""CLIP's region features, on tiny random models of the real classes, against attention written out by hand."""

import json
import string
import sys

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn import functional as F

from ou3d.core.errors import UserError
from ou3d.core.hub import Space
from ou3d.encoders import class_token, family
from ou3d.encoders.phrases import Phrases

CPU = torch.device("cpu")
SIZE, GRID, HIDDEN, HEADS, WIDTH = 32, 4, 32, 2, 24
MEAN, STD = [0.4, 0.5, 0.6], [0.2, 0.25, 0.3]
WINDOWS = np.random.default_rng(0).integers(0, 256, (2, SIZE, SIZE, 3), np.uint8)
PIXELS = torch.tensor((WINDOWS / 255 - MEAN) / STD, dtype=torch.float32).permute(0, 3, 1, 2)
SENTENCES = ["a car", "a long and winding road"]


@pytest.fixture(autouse=True)
def full_precision(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    monkeypatch.setenv("OU3D_CACHE", str(tmp_path / "cache"))


def randomised(model):
    torch.manual_seed(0)
    for parameter in model.requires_grad_(False).parameters():
        parameter.normal_(0, 0.3)
    return model.eval()


class Transformers:
    def __init__(self, folder):
        from transformers import CLIPConfig, CLIPModel, CLIPTokenizer

        letters = [*string.ascii_lowercase, "."]
        words = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
        tower = {"hidden_size": HIDDEN, "intermediate_size": 48, "num_hidden_layers": 3, "num_attention_heads": HEADS}
        text = {"vocab_size": len(words), "bos_token_id": len(words) - 2, "eos_token_id": len(words) - 1}
        vision = {"image_size": SIZE, "patch_size": SIZE // GRID}
        config = CLIPConfig(text_config=tower | text, vision_config=tower | vision, projection_dim=WIDTH)
        self.folder, self.model = str(folder), randomised(CLIPModel(config))
        self.tokenizer = CLIPTokenizer({word: number for number, word in enumerate(words)}, [])
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": MEAN, "image_std": STD}))
        self.blocks = self.model.vision_model.encoder.layers

    def image(self, pixels):
        return self.model.get_image_features(pixels).pooler_output

    def text(self, sentence):
        return self.model.get_text_features(**self.tokenizer(sentence, return_tensors="pt")).pooler_output[0]

    def step(self, block, token, seen):
        layer, query, keys = block.self_attn, block.layer_norm1(token), block.layer_norm1(seen)
        token = token + layer.out_proj(attend(layer.q_proj(query), layer.k_proj(keys), layer.v_proj(keys)))
        return token + block.mlp(block.layer_norm2(token))

    def head(self, token):
        return self.model.visual_projection(self.model.vision_model.post_layernorm(token))


class OpenClip:
    def __init__(self, folder):
        from safetensors.torch import save_file

        try:
            import open_clip
        except ImportError, RuntimeError:
            pytest.skip("the open-clip extra is not installed")
        vision = {"image_size": SIZE, "patch_size": SIZE // GRID, "width": HIDDEN, "head_width": HIDDEN // HEADS}
        config = {
            "embed_dim": WIDTH,
            "vision_cfg": vision | {"layers": 3},
            "text_cfg": {"width": HIDDEN, "heads": HEADS, "layers": 1},
        }
        self.folder, self.model, self.tokenize = str(folder), randomised(open_clip.CLIP(**config)), open_clip.tokenize
        save_file(self.model.state_dict(), folder / "open_clip_model.safetensors")
        document = {"model_cfg": config, "preprocess_cfg": {"mean": MEAN, "std": STD}}
        (folder / "open_clip_config.json").write_text(json.dumps(document))
        self.blocks, self.image = self.model.visual.transformer.resblocks, self.model.encode_image

    def text(self, sentence):
        return self.model.encode_text(self.tokenize(sentence))[0]

    def step(self, block, token, seen):
        inputs = block.ln_1(token), block.ln_1(seen), block.ln_1(seen)
        projected = map(
            F.linear, inputs, block.attn.in_proj_weight.chunk(3), block.attn.in_proj_bias.chunk(3), strict=True
        )
        token = token + block.attn.out_proj(attend(*projected))
        return token + block.mlp(block.ln_2(token))

    def head(self, token):
        return self.model.visual.ln_post(token) @ self.model.visual.proj


def attend(query, keys, values):
    heads = zip(query.chunk(HEADS), keys.chunk(HEADS, 1), values.chunk(HEADS, 1), strict=True)
    return torch.cat([(k @ q / len(q) ** 0.5).softmax(0) @ v for q, k, v in heads])


def region_by_hand(clip, window, patches):
    """Run the untouched model, and walk one copy of its class token past what each block was given."""
    inputs = []
    hooks = [block.register_forward_pre_hook(lambda _, given: inputs.append(given[0][0])) for block in clip.blocks]
    clip.image(PIXELS[window, None])
    for hook in hooks:
        hook.remove()
    token = inputs[0][0]
    for block, tokens in zip(clip.blocks, inputs, strict=True):
        token = clip.step(block, token, tokens[[0, *(patches + 1)]])
    return F.normalize(clip.head(token), dim=0).numpy()


@pytest.fixture(scope="module", params=[Transformers, OpenClip])
def clip(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("clip"))


@pytest.mark.parametrize("most_copies", [2, 1024])
def test_regions_match_attention_by_hand(clip, monkeypatch, most_copies):
    monkeypatch.setattr(class_token, "MOST_COPIES", most_copies)
    random = np.random.default_rng(1)
    cover = (random.random((5, 2, GRID**2)) * (random.random((5, 2, GRID**2)) < 0.3)).astype(np.float32)
    cover[0, 1] = cover[1, 0] = 0
    expected = [
        sum(row.sum() * region_by_hand(clip, w, np.flatnonzero(row)) for w, row in enumerate(rows) if row.any())
        for rows in cover
    ]
    pooled = family(clip.folder).Vision(clip.folder, CPU).pool(WINDOWS, csr_array(cover.reshape(5, -1)))
    np.testing.assert_allclose(pooled, expected, atol=1e-4)


def test_a_region_of_everything_has_the_models_own_feature(clip):
    cover = csr_array(np.eye(2, dtype=np.float32).repeat(GRID**2, 1) / GRID**2)
    pooled = family(clip.folder).Vision(clip.folder, CPU).pool(WINDOWS, cover)
    np.testing.assert_allclose(pooled, F.normalize(clip.image(PIXELS)), atol=1e-5)


def test_a_patch_is_a_region_of_its_own(clip):
    patches = family(clip.folder).Vision(clip.folder, CPU).patches(PIXELS)
    np.testing.assert_allclose(patches[1, 5], region_by_hand(clip, 1, np.array([5])), atol=1e-5)


def test_bf16_stays_close(clip, monkeypatch):
    exact = family(clip.folder).Vision(clip.folder, CPU).patches(PIXELS)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    assert (exact * family(clip.folder).Vision(clip.folder, CPU).patches(PIXELS)).sum(-1).min() > 0.99


def test_text_matches_the_whole_model(clip):
    vectors = family(clip.folder).Text(clip.folder, CPU)(SENTENCES)
    np.testing.assert_allclose(vectors, [clip.text(sentence).numpy() for sentence in SENTENCES], atol=1e-4)
    assert Phrases(Space.of(clip.folder), "cpu")(["car", "word " * 40]).shape == (2, WIDTH)


def test_text_of_another_encoder_is_refused(clip):
    with pytest.raises(UserError, match="cannot be mixed"):
        Phrases(Space("another", "0" * 24), "cpu", clip.folder)


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "open_clip", None)
    (tmp_path / "open_clip_model.safetensors").write_bytes(b"weights")
    (tmp_path / "open_clip_config.json").write_text("{}")
    with pytest.raises(UserError, match=r'pip install ".\[open-clip\]"'):
        family(str(tmp_path)).Vision(str(tmp_path), CPU)
