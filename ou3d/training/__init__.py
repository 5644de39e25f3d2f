"""The one training loop, which both papers use."""
