"""From scores to figures, each with its interval."""
