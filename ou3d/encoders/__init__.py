"""The pretrained 2D teachers: one module per family, each with `Vision` and, if it reads text, `Text`."""

import importlib
from types import ModuleType

from ou3d.core.errors import UserError
from ou3d.core.hub import model_file, model_weights

# A configuration's model_type, and its module here.
FAMILIES = {"siglip": "siglip", "clip": "clip", "dinov2": "dinov2", "dinov2_with_registers": "dinov2"}


def family(model: str) -> ModuleType:
    if model_weights(model)[0].name.startswith("open_clip"):
        return importlib.import_module(f"{__name__}.openclip")
    kind = model_file(model, "config.json").get("model_type")
    if kind not in FAMILIES:
        known = ", ".join([*FAMILIES, "open_clip"])
        raise UserError(f"{model} is a {kind} model; give --model one of these families: {known}")
    return importlib.import_module(f"{__name__}.{FAMILIES[kind]}")
