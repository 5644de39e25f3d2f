"""Cameras, and pictures of a scene taken with them. Shared by both papers."""
