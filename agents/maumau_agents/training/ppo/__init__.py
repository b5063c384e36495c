"""The learners: our PPO, its league, and sb3-contrib's."""
