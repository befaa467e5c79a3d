"""Makes text from the database safe to show. Bytes that did not decode arrive as surrogates."""


def valid_unicode(text: str) -> str:
    return text if text.isascii() else text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def printable(text: str) -> str:
    """One line with no control characters, for terminals and logs."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in valid_unicode(text))


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms" if seconds else "0 s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.0f} h" if seconds < 172800 else f"{seconds / 86400:.0f} days"
