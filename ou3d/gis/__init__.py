"""Labelled clouds as rasters and objects."""
