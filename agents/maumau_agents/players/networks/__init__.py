"""Trained networks as players. Only a custom one needs torch."""
