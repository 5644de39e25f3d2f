"""Sparse convolution and the 3D networks built from it."""
