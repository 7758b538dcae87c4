"""The files of Stata, SPSS and SAS.

A value that has a label is read as that label, and a declared missing code as a gap.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyreadstat

from datumwise.errors import DatumwiseError

from .source import Source

_LABELS = {"apply_value_formats": True, "formats_as_category": False}
_SPSS_SYSTEM_FILE = (b"$FL2", b"$FL3")  # how `.sav` and `.zsav` start; any other is a portable file
_SAS_TRANSPORT_FILE = b"HEADER RECORD"
_SAS_CARD_BYTES = 80  # a transport file is padded to a multiple of this


def read_stata(source: Source) -> Iterator[pd.DataFrame]:
    with source.on_disk() as path:
        frame, _ = pyreadstat.read_dta(path, encoding=source.encoding, **_LABELS)
    yield frame


def read_spss(source: Source) -> Iterator[pd.DataFrame]:
    is_system_file = source.starts_with(_SPSS_SYSTEM_FILE)
    with source.on_disk() as path:
        if is_system_file:
            frame, _ = pyreadstat.read_sav(path, encoding=source.encoding, **_LABELS)
        else:
            frame, _ = pyreadstat.read_por(path, **_LABELS)
    yield frame


def read_sas(source: Source) -> Iterator[pd.DataFrame]:
    is_transport_file = source.starts_with(_SAS_TRANSPORT_FILE)
    with source.on_disk() as path:
        if is_transport_file:
            if path.stat().st_size % _SAS_CARD_BYTES:
                raise DatumwiseError("the file is cut off")  # it does not say how many rows it has
            frame, _ = pyreadstat.read_xport(path, encoding=source.encoding)
        else:
            frame, _ = pyreadstat.read_sas7bdat(
                path, encoding=source.encoding, catalog_file=_catalog(path), formats_as_category=False
            )
    yield frame


def _catalog(path: Path) -> str | None:
    """SAS keeps value labels in a file of their own, named after the data or `formats`."""
    candidates = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    return next((str(each) for each in candidates if each.is_file()), None)
