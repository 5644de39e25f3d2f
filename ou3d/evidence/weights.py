"""How much each source of evidence counts, by what the cloud has."""

from dataclasses import dataclass, replace

from ou3d.files.layouts import Features, Scene


@dataclass(frozen=True)
class Weights:
    renders: float = 250.0  # log-odds per unit of cosine, where features come from renders or a student
    photos: float = 250.0  # the same where they come from real photos
    vagueness: float = 0.6  # cosine that a phrase gains on every image alike, per unit of its vagueness
    peers: float = 0.8  # share of a part's appearance that it takes from its look-alikes
    expectations: float = 1.0  # multiplies the caps of the traits
    indirect: float = 1.0  # log-odds against a sense that a class has only through a broader concept
    contacts: float = 10.0  # log-odds for the classes of touching grains
    temperature: float = 3.0  # the sources are not independent, so their sum is overconfident


COLOUR = Weights()
NO_COLOUR = Weights(renders=80.0)  # painted views mostly repeat what geometry says
PHOTOS = Weights()


def weights_for(scene: Scene, features: Features) -> Weights:
    rendered = NO_COLOUR if scene.painted else COLOUR
    return rendered if features.photographed is None else replace(PHOTOS, renders=rendered.renders)
