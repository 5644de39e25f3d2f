"""Every choice that affects a result, with its default. The command line builds its options from these classes."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from ou3d.core.errors import UserError
from ou3d.core.lengths import unit_name

DEFAULT_MODEL = "google/siglip2-base-patch16-224"
DEFAULT_ASK_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
Preset = Literal["best", "paper"]


def setting(default: Any, help: str, **option: Any) -> Any:
    """A field with its help text, and any of typer's `min`, `max` and `metavar`."""
    return field(default=default, metadata={"help": help, **option})


def settings_from(options: dict[str, Any], *groups: Any) -> list[Any]:
    """Each group, from the options that are its fields, checked as the command line would check them."""
    known = {each.name: each for group in groups for each in fields(group)}
    for name, value in options.items():
        if name not in known:
            raise UserError(f"{name} is not an option here; give any of {', '.join(sorted(known))}")
        choices, (low, high) = get_args(known[name].type), map(known[name].metadata.get, ("min", "max"))
        if get_origin(known[name].type) is Literal and value not in choices:
            raise UserError(f"{name} is {value!r}; give one of {', '.join(choices)}")
        if value is not None and low is not None and not low <= value <= (high or value):
            raise UserError(f"{name} is {value!r}; give {f'{low} to {high}' if high else f'at least {low}'}")
    return [group(**{it.name: options[it.name] for it in fields(group) if it.name in options}) for group in groups]


def preset_setting() -> Any:
    return setting("best", "What measures best, or the paper's own recipe.")


def seed_setting() -> Any:
    return setting(0, "Seed for everything random.", min=0, max=2**32 - 1)


@dataclass(frozen=True)
class Reading:
    """What the user says about a file. It wins over what the file says about itself."""

    unit: str | None = setting(None, "Unit of the coordinates: metre, foot, us-foot, centimetre or millimetre.")
    crs: str | None = setting(None, "Coordinate system, as a code such as EPSG:2154 or as WKT.")
    columns: str | None = setting(None, "Columns of a text file or array, such as x,y,z,_,red,green,blue.")
    density: float | None = setting(None, "Points per m² to sample from a mesh.")
    up: Literal["y", "z"] | None = setting(None, "The axis that points up (z, unless the format says y).")
    keep_noise: bool = setting(False, "Also label points coded 7 or 18, which LAS reserves for noise.")

    def __post_init__(self) -> None:
        if self.unit is not None:
            unit_name(self.unit)
        if self.up not in (None, "y", "z"):
            raise UserError(f"{self.up!r} cannot be the upward axis; give --up z or --up y")
        if self.density is not None and not 0 < self.density < float("inf"):
            raise UserError(f"a density of {self.density} gives no points; give a positive --density")


@dataclass(frozen=True)
class Preparing:
    scene: Literal["auto", "aerial", "street", "indoor"] = setting(
        "auto", "Seen from above, scanned in a street, or the inside of a building; auto tells from the points."
    )
    ortho: Path | None = setting(None, "An orthophoto, or a folder of them, as the cloud's colour and as views.")


@dataclass(frozen=True)
class Planning:
    preset: Preset = preset_setting()
    resolution: float | None = setting(
        None, "Finest ground resolution in metres per pixel (by default, from the point spacing).", min=0.002, max=50
    )
    grid: int = setting(4, "Paper's K: local orbits on a side.", min=1, max=32)
    angle: float = setting(90.0, "Paper's A: degrees between cameras on an orbit.", min=5, max=360)
    radius: float = setting(0.5, "Paper's R: the smaller, the wider and more oblique a local orbit.", min=0.05, max=100)
    aim: Literal["ground", "midway"] = setting("ground", "Where local orbits look: the ground, or half their height.")
    anchors: Literal["grid", "centres"] = setting("grid", "Local orbits on the paper's grid, or over cell centres.")
    image_size: int = setting(448, "Pixels on a side of an orbit's view.", min=32, max=8192)
    seed: int = seed_setting()


@dataclass(frozen=True)
class Masking:
    model: str = setting(DEFAULT_MODEL, "Image encoder: a Hugging Face name, NAME@COMMIT or a folder.")
    regions: Literal["superpoints", "sam"] = setting(
        "superpoints", "The cloud's superpoints, or Segment Anything's automatic masks (far slower)."
    )
    sam_model: str = setting(
        "facebook/sam-vit-base", "With --regions sam: its Hugging Face name, NAME@COMMIT or folder."
    )
    sam_points: int = setting(48, "With --regions sam: prompts along a view's longer side.", min=4, max=128)


@dataclass(frozen=True)
class Fusing:
    preset: Preset = preset_setting()
    smallest_masks: int = setting(5, "Paper's k: the smallest masks of a view, which set the sample size τ.", min=1)
    least_sample: int = setting(32, "Floor on τ, in points per mask.", min=1)
    seed: int = seed_setting()


@dataclass(frozen=True)
class Wording:
    classes: str | None = setting(None, 'Phrases separated by commas, such as "road,tree,red car".')
    scheme: str | None = setting(None, "A TOML file of classes, or a built-in such as asprs, sensaturban or sum.")
    find: str | None = setting(None, "Mark only this thing (or these, separated by commas); the rest stays 0.")
    ask: str | None = setting(None, "A request in plain words, which a language model turns into things to --find.")
    ask_model: str | None = setting(
        None,
        f"Language model: a Hugging Face name, NAME@COMMIT or a folder (default {DEFAULT_ASK_MODEL}), "
        "or a name at --ask-url.",
    )
    ask_url: str | None = setting(
        None, "An OpenAI-compatible server to ask, such as http://localhost:11434/v1. Its key is $OU3D_API_KEY."
    )
    ask_timeout: float = setting(120.0, "Seconds to wait for --ask-url.", min=0.1, max=3600)


@dataclass(frozen=True)
class Querying:
    preset: Preset = preset_setting()
    priors: bool = setting(True, "Use knowledge of geometry and words, and smooth between similar places.")
    min_score: float | None = setting(
        None, "Leave points that score lower at label 0 (default 0, or 0.5 with --find).", min=0, max=1
    )

    @property
    def with_priors(self) -> bool:
        return self.priors and self.preset != "paper"


@dataclass(frozen=True)
class Recoding:
    set_classification: bool = setting(False, "Also write the scheme's codes into the classification field.")
    keep: str | None = setting(None, "Existing classification codes to leave alone and label by, such as 2,7.")
    objects: bool = setting(False, "Also write ou3d_object: a number for each car, house or crown; 0 for none.")
    height: bool = setting(False, "Also write ou3d_height: each point's height above the ground, in metres.")


@dataclass(frozen=True)
class Computing:
    device: Literal["auto", "cpu", "cuda"] = setting("auto", "Where to render and run networks.")


@dataclass(frozen=True)
class Writing:
    output: Path | None = setting(None, "File to write, or a folder for several inputs.", flags=("-o", "--output"))
    overwrite: bool = setting(False, "Replace an existing output.")
    skip_existing: bool = setting(False, "Keep an existing output that was made from the same inputs and options.")


@dataclass(frozen=True)
class Picking:
    images: Path | None = setting(None, "COLMAP's images, if they are not beside the model.")
    every: int = setting(1, "Take one photo in this many; 20 suits a video.", min=1)
    longest_side: int = setting(672, "Shrink larger photos to this many pixels.", min=32, max=8192)
    depth_images: bool = setting(True, "Test what is hidden against depth images, where there are any.")
