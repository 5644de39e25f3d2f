"""Where a file came from, in a form that is cheap to check."""

import hashlib
import json
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any

from ou3d.core.errors import UserError
from ou3d.core.fingerprint import SHORT, code_fingerprint, fingerprint, sampled_fingerprint
from ou3d.settings import Reading


@dataclass(frozen=True)
class Link:
    path: Path
    fingerprint: str


@dataclass(frozen=True)
class CloudLink(Link):
    reading: Reading

    @classmethod
    def to(cls, path: Path, reading: Reading) -> CloudLink:
        return cls(path, fingerprint(path), reading)

    @property
    def stem(self) -> str:
        return cloud_stem(self.path)

    def locate(self, moved_to: Path | None = None) -> Path:
        """The cloud's path, once it is known to hold what it held."""
        path = moved_to or self.path
        if not path.is_file():
            raise UserError(f"the cloud {path} is not there; say where it is with --cloud")
        if (fingerprint if len(self.fingerprint) > SHORT else sampled_fingerprint)(path) != self.fingerprint:
            raise UserError(f"{path} is not the cloud that was processed; give that with --cloud, or start again")
        return path


def cloud_stem(path: Path) -> str:
    """The name without its extension, which has two parts in tile.copc.laz and scan.pcd.bin."""
    return path.stem.removesuffix(".copc").removesuffix(".pcd")


def digest(*parts: Any) -> str:
    """A short name for a recipe, as this version of ou3d would follow it."""
    return digest_values(*parts, code_fingerprint())


def digest_values(*parts: Any) -> str:
    """A short name for plain values and dataclasses. A link counts by content, not by path."""

    def plain(part: Any) -> Any:
        if isinstance(part, Link):
            return {key: value for key, value in vars(part).items() if key != "path"}
        return asdict(part) if is_dataclass(part) and not isinstance(part, type) else str(part)

    return hashlib.sha256(json.dumps(parts, default=plain, sort_keys=True).encode()).hexdigest()[:SHORT]
