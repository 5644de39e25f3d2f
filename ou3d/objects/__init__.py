"""Single things among the points of a class."""
