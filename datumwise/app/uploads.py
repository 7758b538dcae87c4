"""The files that each open page has on the server, which go when it no longer needs them."""

import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


class Uploads:
    """Gradio stores equal uploads once, so a file is deleted only when no page holds it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: defaultdict[str, set[Path]] = defaultdict(set)  # by session
        self._outputs: dict[str, Path] = {}
        self._lock = threading.Lock()

    def hold(self, session: str, files: Iterable[str]) -> None:
        """These are now the page's uploads. Its others are deleted, and so are its results."""
        with self._lock:
            before, self._held[session] = self._held[session], set(map(Path, files))
            for path in before.difference(*self._held.values()):
                if self._folder in path.parents:
                    path.unlink(missing_ok=True)
                    with suppress(OSError):  # it may hold the same content under another name
                        path.parent.rmdir()
            if not self._held[session]:
                del self._held[session]
            self._drop_outputs(session)

    def output_folder(self, session: str) -> Path:
        """A new one, in place of the page's last."""
        with self._lock:
            self._drop_outputs(session)
            self._outputs[session] = Path(tempfile.mkdtemp(dir=self._folder))
            return self._outputs[session]

    def _drop_outputs(self, session: str) -> None:
        if folder := self._outputs.pop(session, None):
            shutil.rmtree(folder, ignore_errors=True)
