"""The players: built in, from a file, or the user's own."""
