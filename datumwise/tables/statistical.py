"""The files of Stata, SPSS and SAS.

A value that has a label is read as that label, and a declared missing code as a gap.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from datumwise.errors import DatumwiseError

from .source import Source

_LABELS = {"apply_value_formats": True, "formats_as_category": False}
_SPSS_SYSTEM_FILE = (b"$FL2", b"$FL3")  # how `.sav` and `.zsav` start; any other is a portable file
_SAS_TRANSPORT_FILE = b"HEADER RECORD"
_SAS_CARD_BYTES = 80  # a transport file is padded to a multiple of this

# A date is a number with a display format. pyreadstat knows only the commonest by name, and these are their families.
_DATE_FORMAT = re.compile(
    r"%-?t?d.*|(?:[AEJS]?DATE|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|MONYY|YYMON|WEEKDAT[EX]|WORDDAT[EX]"
    r"|[BE]8601DA|IS8601DA|NLDATE|MOYR|QYR)[\d.]*"
)
_MOMENT_FORMAT = re.compile(
    r"%-?t[cC].*|(?:DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|YMDHMS|(?:[BE]|IS)8601D[NTZ])[\d.]*"
)


def read_stata(source: Source) -> Iterator[pd.DataFrame]:
    with source.on_disk() as path:
        yield _read(pyreadstat.read_dta, path, encoding=source.encoding, **_LABELS)


def read_spss(source: Source) -> Iterator[pd.DataFrame]:
    is_system_file = source.starts_with(_SPSS_SYSTEM_FILE)
    with source.on_disk() as path:
        if is_system_file:
            yield _read(pyreadstat.read_sav, path, encoding=source.encoding, **_LABELS)
        else:
            yield _read(pyreadstat.read_por, path, **_LABELS)


def read_sas(source: Source) -> Iterator[pd.DataFrame]:
    is_transport_file = source.starts_with(_SAS_TRANSPORT_FILE)
    with source.on_disk() as path:
        if not is_transport_file:
            labels = {"catalog_file": _catalog(path), "formats_as_category": False}
            yield _read(pyreadstat.read_sas7bdat, path, encoding=source.encoding, **labels)
        elif path.stat().st_size % _SAS_CARD_BYTES:
            raise DatumwiseError("the file is cut off")  # it does not say how many rows it has
        else:
            yield _read(pyreadstat.read_xport, path, encoding=source.encoding)


def _read(reader: Callable[..., Any], path: Path, **options: Any) -> pd.DataFrame:
    try:
        _, metadata = reader(path, metadataonly=True, **options)
        formats = [each for each in metadata.original_variable_types.values() if each]
        dates, moments = (list(filter(kind.fullmatch, formats)) for kind in (_DATE_FORMAT, _MOMENT_FORMAT))
        frame, _ = reader(path, extra_date_formats=dates, extra_datetime_formats=moments, **options)
    except UnicodeDecodeError as error:
        raise DatumwiseError("the file's text is not UTF-8: name its --encoding") from error
    return frame


def _catalog(path: Path) -> str | None:
    """SAS keeps value labels in a file of their own, named after the data or `formats`."""
    candidates = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    return next((str(each) for each in candidates if each.is_file()), None)
