"""Reading and writing users' tables."""

from .formats import list_tables
from .reading import Input, read_frame, read_input, read_table
from .writing import check_format, write_frame

__all__ = [
    "Input",
    "check_format",
    "list_tables",
    "read_frame",
    "read_input",
    "read_table",
    "write_frame",
]
