"""What a search needs: games that fit an observation, and the game as a tree."""
