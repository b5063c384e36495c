"""Measuring agents. From the bottom up:

- bookkeeping, seat, arena: one block of deals in one seating, played to its end
- executors, progress, schedule: all the blocks of a run, here or on workers
- intervals, ratings, seating: the statistics, and who meets whom
- results: what a run returns, and its JSON
- pairings, round_robin: `evaluate` and `tournament`
- summary, terminal, plots, report: the same tables, for a terminal and for a browser
"""
