"""What a move, a match or a way of playing is worth. From the bottom up:

- equity: the chance to win the match between two rounds
- noise: how far a mean of few samples may stray
- guide: the chance of each move in one position, by playing sampled games on
- kinds, decision: one move beside its alternatives, and what was wrong with it in plain words
- review: every choice of one seat in one match, and its luck
- habits, bot_review, feedback: a bot's mistakes over many matches, summed by kind
- pages/: the templates and scripts of both reviews
- exact/: the exact best response to a player, in the small games
"""
