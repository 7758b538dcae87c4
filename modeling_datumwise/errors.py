"""The exceptions that users are meant to see."""


class DatumwiseError(ValueError):
    """Input that cannot be used. The message is one line and names the cause."""


class ModelError(DatumwiseError):
    """A checkpoint that cannot be found or loaded."""
