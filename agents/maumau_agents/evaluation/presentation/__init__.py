"""Figures as tables, as the words around them, and as JSON."""
