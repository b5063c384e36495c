"""Methods side by side: groups of runs of any algorithm, and the benchmark's baselines."""
