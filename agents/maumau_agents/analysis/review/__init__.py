"""What a move, a match or a habit is worth, as a guide judges it."""
