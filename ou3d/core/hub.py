"""Finding pretrained models, and loading only the part that is needed."""

import errno
import hashlib
import json
import logging
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ou3d.core.errors import UserError, first_line
from ou3d.core.fingerprint import BLOCK, BLOCKS, SHORT, fingerprint
from ou3d.core.snapshots import download, name_and_revision, weight_files, whole_snapshots

log = logging.getLogger(__name__)

UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


@dataclass(frozen=True)
class Space:
    """The encoder that features belong to. Vectors from different spaces are never compared."""

    model: str  # its hub name or folder
    identity: str  # a hash of samples of its weights
    weights: str | None = None  # a hash of all of them
    commit: str | None = None  # on the hub

    @classmethod
    def of(cls, model: str) -> Space:
        files = model_weights(model)
        whole = hashlib.sha256(" ".join(map(_weights_hash, files)).encode()).hexdigest()[:SHORT]
        digests = _sampled_hash(files[0]), whole
        if Path(model).is_dir():
            return cls(str(Path(model).resolve()), *digests)
        return cls(name_and_revision(model)[0], *digests, model_folder(model).name)

    @classmethod
    def expected(cls, model: str) -> Space:
        """The same, but the default model is not downloaded just to be named."""
        return PUBLISHED if model == PUBLISHED.model and not whole_folder(model) else cls.of(model)

    def matches(self, other: Space) -> bool:
        """A file that records no hash of all the weights is judged by the samples alone."""
        return self.identity == other.identity and len({self.weights, other.weights} - {None}) < 2

    def require(self, other: Space) -> None:
        if self.matches(other):
            return
        if self.model == other.model and self.commit == other.commit:
            raise UserError(f"two versions of the encoder {self.model} differ and cannot be mixed; use one for both")
        raise UserError(f"the encoders {self.source} and {other.source} differ and cannot be mixed; use one for both")

    @property
    def source(self) -> str:
        return f"{self.model}@{self.commit}" if self.commit else self.model

    def locate(self) -> str:
        """The name to load this very encoder by. Any cached commit with the same weights spares a download."""
        cached = [] if Path(self.model).is_absolute() else whole_snapshots(self.model)
        for model in (f"{self.model}@{folder.name}" for folder in cached):
            if self.matches(Space.of(model)):
                return model
        self.require(Space.of(self.source))
        return self.source


# The default encoder at its pinned commit.
PUBLISHED = Space("google/siglip2-base-patch16-224", "6b1ddb694ea516fb41068112", "73cb58d237007404fcedc105")


def _sampled_hash(file: Path, samples: int = 16, length: int = 65536) -> str:
    """Some stage files know their encoder only by this, so it must never change."""
    size = file.stat().st_size
    hashed = hashlib.sha256(str(size).encode())
    with file.open("rb") as stream:
        for number in range(samples):
            if size > samples * length:
                stream.seek((size - length) * number // (samples - 1))
            hashed.update(stream.read(length))
    return hashed.hexdigest()[:24]


def _weights_hash(file: Path) -> str:
    """The same wherever the file is. The hub's cache names a large one by its SHA-256, which spares reading it."""
    if file.is_symlink() and file.stat().st_size > BLOCKS * BLOCK and file.readlink().parent.name == "blobs":
        return file.readlink().name[:SHORT]
    return fingerprint(file)[-SHORT:]


@cache
def model_folder(model: str) -> Path:
    """The local folder of a model, which is downloaded or completed if need be. A whole one needs no network."""
    if folder := whole_folder(model):
        return folder
    name, revision = name_and_revision(model)
    try:
        return download(name, revision)
    except Exception as error:  # the hub's client raises many kinds, from bad names to no network
        if name == model and (others := whole_snapshots(name)):
            log.warning(f"{name}@{revision} could not be downloaded, so the cached commit {others[0].name} is used")
            return others[0]
        # Its downloader is in Rust, and gives the system's error only as text.
        if cause := next((text for text in map(os.strerror, UNWRITABLE) if text in str(error)), None):
            raise UserError(
                f"the model {model} could not be stored in the Hugging Face cache ({cause}); "
                "make room there, or set $HF_HOME to another folder"
            ) from error
        raise UserError(
            f"the model {model} is not a folder and could not be downloaded ({first_line(error)}); "
            "check its name, or fetch it where there is a network with `ou3d models --fetch`"
        ) from error


def whole_folder(model: str) -> Path | None:
    """Where a model is, if all of it is on this machine. Nothing is downloaded or written."""
    return Path(model) if Path(model).is_dir() else next(iter(whole_snapshots(*name_and_revision(model))), None)


def model_weights(model: str) -> list[Path]:
    if files := weight_files(model_folder(model)):
        return files
    raise UserError(f"the model {model} has no weights, or only some; give one that transformers or open_clip saved")


def model_file(model: str, name: str) -> dict[str, Any]:
    try:
        return json.loads((model_folder(model) / name).read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"the model {model} has no readable {name}; download or save it again") from error


def pixel_statistics(model: str) -> list[list[float]]:
    """The mean and standard deviation of each channel in training. transformers 5 saves them inside the processor's."""
    nested = (model_folder(model) / "processor_config.json").is_file() and model_file(model, "processor_config.json")
    processing = (nested or {}).get("image_processor") or model_file(model, "preprocessor_config.json")
    if not {"image_mean", "image_std"} <= processing.keys():
        raise UserError(f"the model {model} gives no image_mean and image_std; save its processor beside it")
    return [processing["image_mean"], processing["image_std"]]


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
