"""Posed photographs as views."""
