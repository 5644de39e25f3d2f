"""The pretrained 2D teachers: one module per family, each with `Vision` and, if it reads text, `Text`."""

import importlib
from types import ModuleType

from ou3d.core.errors import UserError
from ou3d.core.hub import model_file

FAMILIES = {"siglip": "siglip", "dinov2": "dinov2", "dinov2_with_registers": "dinov2"}  # model_type, and its module


def family(model: str) -> ModuleType:
    kind = model_file(model, "config.json").get("model_type")
    if kind not in FAMILIES:
        raise UserError(f"{model} is a {kind} model; give --model one of these families: {', '.join(FAMILIES)}")
    return importlib.import_module(f"{__name__}.{FAMILIES[kind]}")
