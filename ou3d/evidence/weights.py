"""How much each source of evidence counts, by what the cloud has."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from ou3d.files.layouts import Features, Scene


@dataclass(frozen=True)
class Weights:
    shape: float = 3.0  # multiplies the logarithm of the shape network's chance
    unknown: float = 0.5  # the chance that is granted to a phrase whose shape is not known
    kindred: float = 0.01  # what another shape counts for, if both are on the terrain or both off it
    doubt: float = 0.0005  # added to every chance
    renders: float = 250.0  # log-odds per unit of cosine, where features come from renders or a student
    photos: float = 250.0  # the same where they come from real photos
    vagueness: float = 0.6  # cosine that a phrase gains on every image alike, per unit of its vagueness
    peers: float = 0.8  # share of a part's appearance that it takes from its look-alikes
    expectations: float = 1.0  # multiplies the caps of the traits, for the ranges of built-in concepts
    indirect: float = 1.0  # log-odds against a sense that a class has only through a broader concept
    special: float = 0.0  # log-odds against a phrase that is not one of the common things
    contacts: float = 10.0  # log-odds for the classes of touching grains
    temperature: float = 3.0  # the sources are not independent, so their sum is overconfident


FITTED = Path(__file__).with_name("fitted.toml")  # by shell/shape.sh, on simulated surveys


def weights_for(scene: Scene, features: Features) -> Weights:
    """Painted views mostly repeat what geometry says, so they can bear out no special phrase."""
    if not scene.survey.profile.outdoors:
        return Weights(renders=80.0) if scene.painted else Weights()
    fitted = tomllib.loads(FITTED.read_text())
    return Weights(special=6.0, renders=0.0, **fitted["no_colour"]) if scene.painted else Weights(**fitted["colour"])
