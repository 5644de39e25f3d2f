"""Streets as scanners on vehicles and tripods see them, for the shape network to learn."""

from ou3d.town.streets.survey import street_survey

__all__ = ["street_survey"]
