"""The browser front of a sitting.

lobby       what can be chosen: opponents, presets and house rules
shelf       the files of this table's matches, and the last of them
live_match  the match at the table, and what the page may know of it
debrief     the review of a finished match, made in the background
room        the answer to each kind of request
guard       refuses other hosts and origins
server      the routes, and the socket on loopback
static/     the page; `scenes` draws its cards
"""
