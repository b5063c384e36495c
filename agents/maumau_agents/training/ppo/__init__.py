"""The learners: our PPO with its league, and sb3-contrib's. Start reading at `learner`."""
