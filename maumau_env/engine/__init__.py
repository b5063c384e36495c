"""The rules, compiled. `Game` and `Batch` check all arguments and call `kernels`.

state        one record of integers per game
sets         sets of cards and actions as bits
chance       shuffles that follow from a seed
legal        what the mover may do
moves        what an action does
memory       what everybody at the table may remember of it
observation  a state as a seat sees it
sampling     the way back, from an observation to a state that fits it
kernels      the loops that Python calls
"""
