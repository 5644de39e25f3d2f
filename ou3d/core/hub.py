"""Finding pretrained models, and loading only the part that is needed."""

import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ou3d.core.errors import UserError, first_line
from ou3d.core.fingerprint import fingerprint

MODEL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors", "open_clip_model.safetensors"]


@dataclass(frozen=True)
class Space:
    """The encoder that features belong to. Vectors from different spaces are never compared."""

    model: str  # its hub name or folder
    identity: str  # a fingerprint of its weights

    @classmethod
    def of(cls, model: str) -> "Space":
        weights = sorted(model_folder(model).glob("*.safetensors"))
        return cls(str(Path(model).resolve()) if Path(model).is_dir() else model, fingerprint(weights[0], 16))

    def require(self, other: "Space") -> None:
        if other.identity != self.identity:
            raise UserError(f"the encoders {self.model} and {other.model} differ and cannot be mixed; use one for both")


@cache
def model_folder(model: str) -> Path:
    """The local folder of a model, which is downloaded if need be. A cached model needs no network."""
    if Path(model).is_dir():
        folder = Path(model)
    else:
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        try:
            weights = try_to_load_from_cache(model, "model.safetensors")
            cached = isinstance(weights, str) and _is_complete(Path(weights).parent)
            folder = Path(str(weights)).parent if cached else Path(snapshot_download(model, allow_patterns=MODEL_FILES))
        except Exception as error:  # the hub's client raises many kinds, from bad names to no network
            raise UserError(
                f"the model {model} is not a folder and could not be downloaded ({first_line(error)}); "
                "check its name, or fetch it where there is a network with `ou3d models --fetch`"
            ) from error
    if not any(folder.glob("*.safetensors")):
        raise UserError(f"the model {model} has no .safetensors weights; give a model saved by transformers")
    return folder


def _is_complete(folder: Path) -> bool:
    """An interrupted download can leave the weights without the files around them."""
    needed = ["config.json", *(["tokenizer.json"] if (folder / "tokenizer_config.json").exists() else [])]
    return all((folder / name).exists() for name in needed)


def model_file(model: str, name: str) -> dict[str, Any]:
    try:
        return json.loads((model_folder(model) / name).read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"the model {model} has no readable {name}; download or save it again") from error


def load_pretrained(class_name: str, model: str, device: Any, dtype: Any = None) -> Any:
    """A transformers model ready for inference. Naming one tower's class loads only that tower."""
    folder = model_folder(model)
    import transformers

    from ou3d.core.devices import fastest_dtype

    transformers.logging.set_verbosity_error()  # the other tower's weights are left out on purpose
    transformers.logging.disable_progress_bar()
    try:
        loaded = getattr(transformers, class_name).from_pretrained(folder, dtype=dtype or fastest_dtype(device))
    except Exception as error:
        raise UserError(f"the model {model} could not be loaded ({first_line(error)}); download it again") from error
    return loaded.to(device).eval().requires_grad_(False)


def cache_folder() -> Path:
    return Path(
        os.environ.get("OU3D_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "ou3d")
    ).expanduser()
