"""What is particular to OpenUrban3D: its chain from views to labels, its student and its hybrid features."""
