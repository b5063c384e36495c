"""Tables of figures, built once as `sheets`, and shown in a terminal or on a page."""
