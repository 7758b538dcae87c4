"""`datumwise clean`: what was kept and removed, in words."""

import json
from pathlib import Path
from typing import Any

from datumwise.detection.cleaning import Cleaning, clean
from datumwise.errors import DatumwiseError, ModelError, printable
from datumwise.report.headline import headline
from datumwise.tables.splitting import beside


def clean_file(file: str, *, output: Path, removed: Path | None, as_json: bool, **options: Any) -> None:
    removed = removed or beside(output)
    try:
        cleaning = clean(file, output, removed=removed, **options)
    except ModelError:
        raise
    except DatumwiseError as error:
        raise DatumwiseError(f"{file}: {error}") from error
    if as_json:
        print(json.dumps(cleaning.to_dict() | {"output": str(output), "removed": str(removed)}))
    else:
        print("\n".join(map(printable, _describe(cleaning, output, removed))))


def _describe(cleaning: Cleaning, output: Path, removed: Path) -> list[str]:
    detection, lost, left = cleaning.detection, cleaning.real_rows_lost, cleaning.fakes_remaining
    lines = [
        f"{detection.file}: {headline(detection)}",
        f"  kept {cleaning.n_kept:,} rows in {output}",
        f"  removed {cleaning.n_removed:,} rows to {removed}",
    ]
    if left is None:
        return [*lines, f"  {detection.note or 'rows are removed only from a table whose verdict is synthetic'}"]
    n_real = lost + cleaning.n_kept - left
    return [
        *lines,
        f"  about {lost:,.0f} real rows were probably lost ({lost / max(n_real, 1):.0%} of the real ones)",
        f"  about {left:,.0f} fakes probably remain ({left / max(cleaning.n_kept, 1):.0%} of the kept rows), "
        "and any that the model can't tell from real rows",
    ]
