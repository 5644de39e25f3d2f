"""Features for a scene: from regions of its views, or from a student. Both papers use them."""
