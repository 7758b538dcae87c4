"""Arrow's own files: Feather, and the file and stream forms of its IPC format."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
from pyarrow import feather, ipc

from tokenization_datumwise.frames import frame_of_arrow

from .grid import BATCH_CELLS
from .source import Source


def arrow_batches(source: Source) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    if source.starts_with(b"FEA1"):
        table = feather.read_table(source.stream)
        return table.schema, iter(table.to_batches())
    if source.starts_with(b"ARROW1"):
        file = ipc.open_file(source.stream)
        return file.schema, map(file.get_batch, range(file.num_record_batches))
    stream = ipc.open_stream(source.stream)
    return stream.schema, iter(stream)


def read_arrow(source: Source) -> Iterator[pd.DataFrame]:
    schema, batches = arrow_batches(source)
    yield frame_of_arrow(schema.empty_table())
    n_rows = 1 + BATCH_CELLS // max(1, len(schema))
    for batch in batches:
        batch.validate(full=True)  # Arrow trusts a file's offsets, and a damaged one would end the process
        for start in range(0, len(batch), n_rows):
            yield frame_of_arrow(batch.slice(start, n_rows))
