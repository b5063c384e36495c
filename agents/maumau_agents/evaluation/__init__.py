"""Measuring agents. Each line uses only those above it.

bookkeeping, seat, arena    one block of deals in one seating, played to its end
schedule, executors         all the blocks of a run, here or on workers
intervals, ratings          the statistics
results                     what a run returns, and its JSON
pairings, round_robin       `evaluate` and `tournament`
summary, terminal, report   the same tables, for a terminal and for a browser
"""
