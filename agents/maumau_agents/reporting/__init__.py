"""Tables, built once as `sheets`, and shown in a terminal, a page or a spreadsheet."""
