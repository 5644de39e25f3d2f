"""What can be measured from the points alone."""
