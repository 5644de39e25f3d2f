"""Where labels are decided: each source gives log-odds, which are summed and smoothed once."""
