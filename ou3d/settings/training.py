"""Settings of the 3D networks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ou3d.settings import Preset, Querying, preset_setting, seed_setting, setting


@dataclass(frozen=True)
class Blending(Querying):
    """A query with a student."""

    network: Path | None = setting(None, "A student from `ou3d distill`, whose 3D features join the 2D ones.")
    alpha: float | None = setting(
        None, "Share of the 3D features in eq. 17 (default 0.03; with --no-priors 0.3; paper 0.1).", min=0, max=1
    )
    rule: Literal["fusion", "ensemble"] = setting("fusion", "Blend the features, or take the more confident.")

    @property
    def share(self) -> float:
        """α. Priors already hold most of what a student knows, so beside them it gets little say."""
        if self.alpha is not None:
            return self.alpha
        return 0.1 if self.preset == "paper" else 0.03 if self.priors else 0.3


@dataclass(frozen=True)
class Distilling:
    """What is left as None follows from the preset and the scenes."""

    preset: Preset = preset_setting()
    architecture: Literal["MinkUNet10S", "MinkUNet10M", "MinkUNet18A", "MinkUNet34C", "Res16FPN18"] | None = setting(
        None,
        "The 3D network (default MinkUNet10M, the shape network; paper MinkUNet18A).",
    )
    inputs: Literal["occupancy", "colour", "geometry", "all", "measures"] | None = setting(
        None,
        "What the network sees of a voxel: only that it is there, its colour, its traits, both, or its colour and "
        "what the shape network sees (default measures; paper occupancy).",
    )
    targets: Literal["plain", "refined"] | None = setting(
        None, "Learn the 2D features as they are, or after geometry has refined them (default refined; paper plain)."
    )
    balanced: bool = setting(True, "Learn from the balanced sample, rather than from every point that was seen.")
    voxel: float | None = setting(
        None, "The network's voxel in metres (by default, from the point spacing; paper 0.2).", min=0.005, max=50
    )
    crop: int | None = setting(
        None, "Points in a crop, after thinning (default 8000 for aerial scenes, otherwise 30000).", min=100
    )
    batch: int | None = setting(
        None, "Crops in a step, over all processes (default 4, paper 2; raised to a multiple of them).", min=1, max=4096
    )
    epochs: int | None = setting(None, "Passes over the clouds; 0 leaves it untrained (default 20; paper 60).", min=0)
    rate: float | None = setting(None, "Adam's first learning rate (default 0.003; paper 0.0001).", min=0)
    seed: int = seed_setting()


@dataclass(frozen=True)
class Resuming:
    resume: bool = setting(False, "Continue from the checkpoint beside the output, if there is one.")
    checkpoint_every: float = setting(300.0, "Seconds between checkpoints.", min=0)
