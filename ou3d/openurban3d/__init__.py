"""OpenUrban3D: vision-language features lifted to 3D and queried with text."""
