"""Matches for people: playing one in the terminal, and watching a saved one."""
