"""The rules, compiled. `Game` and `Batch` check all arguments, and then call in here.

state         one record of integers per game
bitsets       sets of cards and actions as bits, for the compiled players too
rng           shuffles that follow from a seed
chance_nodes  cards that the caller names instead
legal         what the mover may do
moves         what an action does, and what a round pays
observe       a state as a seat sees it
history       what the seats remember of a round
kernels       the functions that Python calls
step          a batch's step
dispatch      a batch's play up to the next real choice
threads       the threads that share a step
intrinsics    vector and streaming stores, prefetching, and an atomic swap
search/       games that fit an observation, and the game as a tree
"""
