"""The exceptions that users are meant to see."""


class DatumwiseError(ValueError):
    """Input that cannot be used. The message is one line and names the cause."""


class ModelError(DatumwiseError):
    """A checkpoint that cannot be found or loaded."""


def one_line(cause: object) -> str:
    """A library's error, fit to stand in a message of ours."""
    return " ".join(str(cause).split())


def printable(text: str) -> str:
    """Control characters in a file's or column's name are shown, not sent to the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
