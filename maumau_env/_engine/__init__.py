"""The rules, compiled. `Game` and `Batch` check all arguments, and then call in here.

state        one record of integers per game
sets         sets of cards and actions as bits
chance       shuffles that follow from a seed
caller       chance from the caller instead
legal        what the mover may do, and the rules' other questions
moves        what an action does
memory       what everybody at the table may remember of it
recall       the events that each seat sees of it
rewards      what a round pays
observation  a state as a seat sees it
sampling     the way back, from an observation to a state that fits it
tree         positions with chance nodes
resampling   unseen cards, drawn anew to fit a seat's recall
kernels      the functions that Python calls
stepping     a batch's step
crew         the threads that share it
machine      vector and streaming stores, prefetching, and an atomic swap
"""
