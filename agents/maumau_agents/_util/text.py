"""Users' text, made safe to print."""


def printable(text: str) -> str:
    """With control characters spelt out, so that a name cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
