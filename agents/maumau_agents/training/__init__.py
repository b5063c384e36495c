"""Training: one run loop around either of two learners.

settings       all that a run can be told
recipes        other defaults, for self-play, a league and an attack
settling       from what was given to what a run uses, new or resumed
starts         the networks that it starts from
run            the loop: improve, report, checkpoint
several_seeds  that run for each of several seeds, side by side
folder         the run's files
monitor        the progress line, the reports and TensorBoard
curve          the reports as a picture and as CSV
learner        what a learner is, and the torch helpers that both use
maskable_ppo   sb3-contrib's MaskablePPO, against a named opponent
batch_ppo      our own PPO, for self-play and best responses
networks       its perceptrons in torch
own_networks   a user's policy among them
matches        its matches and their rewards
outlook        what a round is worth to the match
rivals         whom it meets in them
openings       rounds that begin with many draws
rollout        what it has seen, and the rows that it learns from
league         a main player and its attackers
exploit        a best response, trained and measured
style          how that plays
"""
