"""Matches for people: playing one, and watching a saved one.

sitting           one match of a person against agents, on the play loop
saving            where it is saved
terminal, screen  its front in the terminal
browser/          its front in the browser
playback, gif     a saved match
"""
