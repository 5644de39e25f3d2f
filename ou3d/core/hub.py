"""Finding pretrained models, and loading only the part that is needed."""

import fnmatch
import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ou3d.core.errors import UserError, first_line
from ou3d.core.fingerprint import fingerprint

SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
# A model often has its weights in several forms. Only the first of these that it has is downloaded and used.
WEIGHTS = (
    "model.safetensors",
    "model-*.safetensors",
    "open_clip_model.safetensors",
    "pytorch_model*.bin",
    "open_clip_pytorch_model.bin",
)


@dataclass(frozen=True)
class Space:
    """The encoder that features belong to. Vectors from different spaces are never compared."""

    model: str  # its hub name or folder
    identity: str  # a fingerprint of its weights

    @classmethod
    def of(cls, model: str) -> "Space":
        name = str(Path(model).resolve()) if Path(model).is_dir() else model
        return cls(name, fingerprint(model_weights(model)[0], 16))

    def require(self, other: "Space") -> None:
        if other.identity != self.identity:
            raise UserError(f"the encoders {self.model} and {other.model} differ and cannot be mixed; use one for both")


@cache
def model_folder(model: str) -> Path:
    """The local folder of a model, which is downloaded or completed if need be. A whole one needs no network."""
    try:
        return whole_folder(model) or _download(model)
    except Exception as error:  # the hub's client raises many kinds, from bad names to no network
        raise UserError(
            f"the model {model} is not a folder and could not be downloaded ({first_line(error)}); "
            "check its name, or fetch it where there is a network with `ou3d models --fetch`"
        ) from error


def whole_folder(model: str) -> Path | None:
    """Where a model is, if all of it is on this machine. Nothing is downloaded or written."""
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model, allow_patterns=_wanted_files(model), local_files_only=True))
    except Exception:  # absent, partial or misnamed: the download says which
        return None


def _download(model: str) -> Path:
    from huggingface_hub import snapshot_download

    snapshot_download(model, allow_patterns=SMALL_FILES)  # with them comes the list of all its files
    return Path(snapshot_download(model, allow_patterns=_wanted_files(model)))


def _wanted_files(model: str) -> list[str]:
    """Patterns, from the hub's list of the model's files. Only that list can tell a partial download from a whole."""
    from huggingface_hub import get_cached_repo_tree

    names = [file.path for file in get_cached_repo_tree(model)]
    return SMALL_FILES + [pattern for pattern in WEIGHTS if fnmatch.filter(names, pattern)][:1]


def model_weights(model: str) -> list[Path]:
    for pattern in WEIGHTS:
        if files := sorted(model_folder(model).glob(pattern)):
            return files
    raise UserError(f"the model {model} has no weights; give one that transformers or open_clip saved")


def model_file(model: str, name: str) -> dict[str, Any]:
    try:
        return json.loads((model_folder(model) / name).read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"the model {model} has no readable {name}; download or save it again") from error


def load_pretrained(class_name: str, model: str, device: Any, dtype: Any = None, **config: Any) -> Any:
    """A transformers model ready for inference. Naming one tower's class loads only that tower."""
    model_weights(model)
    from ou3d.core.devices import fastest_dtype

    loaded, report = _load(class_name, model, dtype=dtype or fastest_dtype(device), output_loading_info=True, **config)
    if missing := report["missing_keys"]:  # transformers would fill them with random numbers
        raise UserError(f"the model {model} lacks weights such as {min(missing)}; give a whole model of this kind")
    return loaded.to(device).eval().requires_grad_(False)


def load_tokenizer(model: str) -> Any:
    return _load("AutoTokenizer", model)


def _load(class_name: str, model: str, **options: Any) -> Any:
    folder = model_folder(model)
    import transformers

    transformers.logging.set_verbosity_error()  # the other tower's weights are left out on purpose
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, class_name).from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:
        cause = f"the model {model} could not be loaded ({first_line(error)})"
        raise UserError(f"{cause}; check that it is of the right kind, or download it again") from error


def cache_folder() -> Path:
    return Path(
        os.environ.get("OU3D_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "ou3d")
    ).expanduser()
