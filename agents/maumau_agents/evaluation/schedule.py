from .playing.schedule import checked_matches as checked_matches
