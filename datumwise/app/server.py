"""Serving the page, such that tables stay on this computer."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from datumwise.detection.flow import Request
from datumwise.errors import DatumwiseError

from .uploads import Uploads

DEFAULT_UPLOAD_MB = 200
_LOOPBACK = "127.0.0.1"
# Whatever Gradio's scripts or a table's text might ask for, the browser fetches nothing from elsewhere.
_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; form-action 'self'; frame-ancestors 'none'"
_PURPOSE = "Drop a table to see whether its rows are real or made up."


def serve(**options: Any) -> None:
    """Until the process is stopped. The options are those of `running`."""
    with running(**options) as url:
        print(f"Datumwise is at {url}. Stop it with Ctrl+C.", flush=True)
        while True:
            time.sleep(1)


@contextmanager
def running(
    *,
    model: str | Path | None = None,
    alpha: float | None = None,
    port: int | None = None,
    max_upload: float = DEFAULT_UPLOAD_MB,
    browser: bool = False,
    hosted: bool = False,
) -> Iterator[str]:
    """Yields the page's address. Afterwards all uploads are deleted.

    Args:
        max_upload: of each file, in megabytes.
        hosted: for a Space, whose host says where to listen, in `GRADIO_SERVER_NAME`.
    """
    request = Request(model=model, alpha=alpha)
    if not find_spec("gradio"):
        raise DatumwiseError(
            "the page needs Gradio: install Datumwise with its `app` extra, as in pip install '.[app]'"
        )
    if not 0 < max_upload < float("inf"):
        raise DatumwiseError(f"the largest upload must be above 0 MB, not {max_upload:g}")
    if port is not None and not 0 < port < 1 << 16:
        raise DatumwiseError(f"there is no port {port}")
    _ = request.detector  # a wrong model is refused now, and the first table does not wait for it
    with TemporaryDirectory(prefix="datumwise-") as scratch:
        folder = Path(scratch).resolve()
        os.environ |= {"GRADIO_ANALYTICS_ENABLED": "False", "GRADIO_TEMP_DIR": str(folder)}
        import gradio as gr

        from .page import build_page

        privacy = "It is uploaded to this server" if hosted else "It stays on this computer"
        introduction = f"{_PURPOSE} {privacy}, and its copy is deleted when you close the page."
        page = build_page(request, Uploads(folder), f"{introduction} A file may have {max_upload:g} MB.")
        try:
            _, url, _ = page.launch(
                server_name=None if hosted else _LOOPBACK,
                server_port=port,
                share=False,
                inbrowser=browser,
                max_file_size=round(max_upload * 2**20),
                theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]),
                footer_links=[],
                run_history=False,
                enable_monitoring=False,
                ssr_mode=False,
                mcp_server=False,
                quiet=True,
                prevent_thread_lock=True,
                app_kwargs={"middleware": [] if hosted else _guards()},
            )
        except OSError as error:
            raise DatumwiseError(f"cannot listen on port {port or 7860}: choose another with --port") from error
        try:
            yield url
        finally:
            page.close(verbose=False)


def _guards() -> list[Any]:
    """The check of the host keeps out a web site whose name was pointed at this computer."""
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    return [Middleware(TrustedHostMiddleware, allowed_hosts=[_LOOPBACK, "localhost"]), Middleware(_with_policy)]


def _with_policy(app: Any) -> Any:
    async def call(scope: Any, receive: Any, send: Any) -> None:
        async def send_with_policy(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", []), (b"content-security-policy", _POLICY.encode())]
            await send(message)

        await app(scope, receive, send_with_policy)

    return call
