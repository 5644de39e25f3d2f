"""Errors, devices, progress and the shared model loaders."""
