"""Training: settings and recipes, one run loop around a learner, and runs that build on it."""
