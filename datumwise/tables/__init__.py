"""Reading and writing users' tables.

Names are imported on first use, so that the command can list the formats without loading pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .folders import list_tables
    from .reading import Input, read_frame, read_input, read_records, read_table
    from .writing import check_format, write_frame

__all__ = [
    "Input",
    "check_format",
    "list_tables",
    "read_frame",
    "read_input",
    "read_records",
    "read_table",
    "write_frame",
]

_MODULES = {
    "Input": ".reading",
    "check_format": ".writing",
    "list_tables": ".folders",
    "read_frame": ".reading",
    "read_input": ".reading",
    "read_records": ".reading",
    "read_table": ".reading",
    "write_frame": ".writing",
}

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)
