"""What calamine does not tell about a workbook, from the XML in its archive."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column, from 0, of the first and the last cell

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ADDRESS = re.compile(r"([A-Z]+)(\d+)")


def open_document_merges(stream: IO[bytes], sheet: str) -> list[Merge]:
    """The cells of an `.ods` sheet that are merged down."""
    merges: list[Merge] = []
    name, row = None, 0
    with zipfile.ZipFile(stream).open("content.xml") as content:
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                name, row = element.get(f"{_TABLE}name"), 0
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                column = 0
                for cell in element if name == sheet else ():
                    if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                        merges.append(((row, column), (row + height - 1, column)))
                    column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                element.clear()
    return merges


def farthest_cell(stream: IO[bytes]) -> str | None:
    """The address of the filled cell that lies farthest from A1 in an `.xlsx` file."""
    if not zipfile.is_zipfile(stream):
        return None
    return max(_filled_cells(zipfile.ZipFile(stream)), key=_area, default=None)


def _filled_cells(archive: zipfile.ZipFile) -> Iterator[str]:
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            for _, element in ElementTree.iterparse(archive.open(name)):
                if element.tag.endswith("}row"):
                    yield from (cell.attrib["r"] for cell in element if len(cell) and "r" in cell.attrib)
                    element.clear()


def _area(address: str) -> int:
    """The number of cells from A1 to this one."""
    ((letters, row),) = _ADDRESS.findall(address)
    column = 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return column * int(row)
