"""The players that come in the box."""
