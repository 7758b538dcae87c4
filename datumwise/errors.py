"""The exceptions that users are meant to see."""


class DatumwiseError(ValueError):
    """Input that cannot be used. The message is one line and names the cause."""


class ModelError(DatumwiseError):
    """A checkpoint that cannot be found or loaded."""


class EmptyTableError(DatumwiseError):
    """A table without rows. Among the sheets of a workbook, that is no fault."""


class SeveralTablesError(DatumwiseError):
    """A file with several tables, of which none was chosen."""


def cause_of(error: Exception) -> str:
    """One line on why a table got no result."""
    if isinstance(error, DatumwiseError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"unexpected {type(error).__name__}: {one_line(error)[:200]}"


def one_line(cause: object) -> str:
    """A library's error, fit to stand in a message of ours."""
    return " ".join(str(cause).split())


def printable(text: str) -> str:
    """Control characters in a file's or column's name are shown, not sent to the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
