"""The exceptions that users are meant to see."""


class DatumwiseError(ValueError):
    """Input that cannot be used. The message is one line and names the cause."""


class ModelError(DatumwiseError):
    """A checkpoint that cannot be found or loaded."""


def one_line(cause: object) -> str:
    """A library's error, fit to stand in a message of ours."""
    return " ".join(str(cause).split())
