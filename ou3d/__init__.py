"""Label 3D point clouds from words, with no annotations."""
