"""From the name that a user types to an agent that plays."""
