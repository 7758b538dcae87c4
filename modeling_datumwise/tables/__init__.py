"""Reading and writing users' tables."""

from .reading import read_frame, read_table
from .writing import check_format, write_frame

__all__ = ["check_format", "read_frame", "read_table", "write_frame"]
