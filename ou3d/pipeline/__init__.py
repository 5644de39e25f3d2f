"""The stages composed, for whole files and sites."""
