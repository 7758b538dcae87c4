"""Which files hold tables, going by their names."""

from pathlib import Path

from datumwise.errors import DatumwiseError

STDIN = "-"
FORMATS = {
    "csv": (".csv", ".tsv", ".tab", ".psv"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (".parquet", ".pq"),
    "json": (".jsonl", ".ndjson", ".json"),
}
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".xz": "xz", ".zip": "zip"}


def find_format(path: Path) -> str | None:
    suffix = unpacked_name(path).suffix.lower()
    return next((name for name, suffixes in FORMATS.items() if suffix in suffixes), None)


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def list_tables(folder: Path, *, nested: bool = True) -> list[Path]:
    """The table files in a folder, without hidden ones and Excel's lock files."""
    paths = [
        path
        for path in sorted(folder.glob("**/*" if nested else "*"))
        if (find_format(path) or path.suffix.lower() == ".zip")
        and path.is_file()
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
    if not paths:
        raise DatumwiseError(f"the folder {folder} holds no CSV, Excel, Parquet or JSON file")
    return paths
