"""Matches for people: playing one in the terminal or the browser, and replaying a saved one."""
