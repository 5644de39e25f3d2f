"""Clouds of any size, a tile at a time."""
