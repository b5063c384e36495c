"""Training: one run loop around either of two learners.

settings       all that a run can be told
run            the loop: improve, report, checkpoint
folder         the run's files
monitor        the progress line, the reports and TensorBoard
curve          the reports as a picture and as CSV
learner        what a learner is, and the torch helpers that both use
maskable_ppo   sb3-contrib's MaskablePPO, against a named opponent
batch_ppo      our own PPO, for self-play and best responses
networks       its perceptrons in torch
matches        its matches and their rewards
rivals         whom it meets in them
exploit        a best response, trained and measured
"""
