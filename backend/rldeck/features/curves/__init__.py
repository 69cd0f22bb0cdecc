"""Series as charts need them: thinned for the screen, and aggregated across seeds."""
