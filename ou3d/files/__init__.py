"""Everything that ou3d reads and writes."""
