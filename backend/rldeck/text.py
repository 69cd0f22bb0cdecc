"""Small helpers for text that every layer needs."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def storable(text: str) -> str:
    """Without NULs and lone surrogates, which databases refuse."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")
