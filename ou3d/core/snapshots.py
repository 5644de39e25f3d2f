"""Models in the Hugging Face cache, which other tools fill and refresh as well."""

import fnmatch
import json
import re
from pathlib import Path

LONGEST_WAIT = 86_400  # seconds; the hub's client overflows on the huge timeouts that people set to mean "never"
SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
# A model often has its weights in several forms. Only the first of these that it has is downloaded and used.
WEIGHTS = (
    "model.safetensors",
    "model-*.safetensors",
    "open_clip_model.safetensors",
    "pytorch_model*.bin",
    "open_clip_pytorch_model.bin",
)
# The default models as they were measured, whatever becomes of their main branches.
PINNED = {
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "facebook/sam-vit-base": "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "HuggingFaceTB/SmolVLM-256M-Instruct": "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
}


def name_and_revision(model: str) -> tuple[str, str | None]:
    """Of `name` or `name@revision`, where a revision is a commit, a branch or a tag."""
    name, _, revision = model.partition("@")
    return name, revision or PINNED.get(name)


def whole_snapshots(name: str, revision: str | None = None) -> list[Path]:
    """The cached folders of a revision. With none, those of any: the main branch's first, then the newest."""
    from huggingface_hub.constants import HF_HUB_CACHE

    store = Path(HF_HUB_CACHE).expanduser() / f"models--{name.replace('/', '--')}"
    ref = store / "refs" / (revision or "main")
    commit = ref.read_text().strip() if ref.is_file() else revision
    folders = [each for each in store.glob("snapshots/*") if not revision or commit and each.name.startswith(commit)]
    return sorted(filter(is_whole, folders), key=lambda each: (each.name != commit, -each.stat().st_mtime))


def is_whole(folder: Path) -> bool:
    """It has all that its configuration calls for. Tools fetch only what they read, so the hub's list is no guide."""

    def has(*patterns: str) -> bool:
        return any(file.is_file() for pattern in patterns for file in folder.glob(pattern))

    if not (weights := weight_files(folder)):
        return False
    if weights[0].name.startswith("open_clip"):
        return has("open_clip_config.json")
    try:
        config = set(json.loads((folder / "config.json").read_bytes()))
    except OSError, ValueError:
        return False
    sees, reads = config & {"vision_config", "patch_size"}, config & {"text_config", "vocab_size"}
    tokenizer = has("tokenizer_config.json") and has("tokenizer.json", "vocab.*", "*.model")
    return (not sees or has("*processor_config.json")) and (not reads or tokenizer)


def weight_files(folder: Path) -> list[Path]:
    """None, if a shard is missing."""
    for pattern in WEIGHTS:
        if files := sorted(file for file in folder.glob(pattern) if file.is_file()):
            shards = re.search(r"-of-(\d+)\.", files[0].name)
            return files if not shards or len(files) >= int(shards[1]) else []
    return []


def download(name: str, revision: str | None) -> Path:
    """The weights come last, so that a download that was cut short never looks whole."""
    from huggingface_hub import constants, get_cached_repo_tree, snapshot_download

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    commit = Path(snapshot_download(name, revision=revision, allow_patterns=SMALL_FILES)).name
    names = [file.path for file in get_cached_repo_tree(name, revision=commit)]
    weights = [pattern for pattern in WEIGHTS if fnmatch.filter(names, pattern)][:1]
    return Path(snapshot_download(name, revision=commit, allow_patterns=SMALL_FILES + weights))
