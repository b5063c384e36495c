"""Training: one run loop around either of two learners.

settings       all that a run can be told
run            the loop: improve, report, checkpoint
folder         the run's files
monitor        the progress line, TensorBoard and the learning curve
learner        what a learner is, and the torch helpers that both use
maskable_ppo   sb3-contrib's MaskablePPO, against a named opponent
batch_ppo      our own PPO, for self-play and best responses
tables         its matches
pool           its frozen past selves
exploit        a best response, trained and measured
"""
