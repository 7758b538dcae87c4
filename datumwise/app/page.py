"""The page's layout and events."""

from collections.abc import Sequence
from html import escape
from typing import Any

import gradio as gr

from datumwise.detection.flow import Request
from datumwise.errors import cause_of, printable
from datumwise.report.inline import framed

from .actions import ALL_SHEETS, MAIN_SHEET, REPORT, SCORES, Form, check, column_choices, sheet_choices
from .uploads import Uploads

SWEEP_SECONDS, KEPT_SECONDS = 300, 3600  # for files whose page never said that it had closed
_ENCODINGS = [("UTF-8", "utf-8"), ("Western European (cp1252)", "cp1252"), ("UTF-16", "utf-16")]
_NO_GROUPS = ("No groups", "")


def build_page(request: Request, uploads: Uploads, introduction: str) -> gr.Blocks:
    """`request` holds what the user can't choose, such as the model."""
    with gr.Blocks(title="Datumwise", analytics_enabled=False, delete_cache=(SWEEP_SECONDS, KEPT_SECONDS)) as page:
        gr.Markdown(f"# Datumwise\n{introduction}")
        with gr.Row():
            with gr.Column(scale=1, min_width=280):
                files = gr.File(label="Tables", file_count="multiple", height=150, elem_id="tables")
                sheet = gr.Dropdown([], label="Sheet", visible=False)
                by = gr.Dropdown([_NO_GROUPS], label="Group column", info="Test each site or batch against the rest.")
                ignore = gr.Dropdown([], label="Columns to ignore", multiselect=True)
                with gr.Accordion("Reference and encoding", open=False):
                    reference = gr.File(label="A real table to compare with", height=150, elem_id="reference")
                    reference_sheet = gr.Dropdown([], label="The reference's sheet", visible=False)
                    encoding = gr.Dropdown(_ENCODINGS, label="Encoding", allow_custom_value=True)
                start = gr.Button("Check", variant="primary")
                report_file = gr.DownloadButton("Download the report", visible=False)
                scores_file = gr.DownloadButton("Download the row scores", visible=False)
            with gr.Column(scale=3):
                problems = gr.HTML(elem_id="problems")
                report = gr.HTML(min_height=160, elem_id="report")
        results = [report, report_file, scores_file]

        def form_of(values: dict[Any, Any]) -> Form:
            return Form(
                files=values[files] or [],
                encoding=None if values[encoding] == "utf-8" else values[encoding],
                sheet=values.get(sheet) or MAIN_SHEET,
                by=values.get(by) or None,
                ignore=values.get(ignore) or [],
                reference=values.get(reference),
                reference_sheet=values.get(reference_sheet) or MAIN_SHEET,
            )

        def forget(values: dict[Any, Any], visit: gr.Request) -> list[Any]:
            """A report never stays beside files that it is not about."""
            form = form_of(values)
            uploads.hold(str(visit.session_hash), filter(None, [*form.files, form.reference]))
            return ["", *(gr.DownloadButton(value=None, visible=False) for _ in range(2))]

        def offer_sheets(values: dict[Any, Any]) -> gr.Dropdown:
            form = form_of(values)
            return _sheet_list(sheet_choices(form.files, form.encoding))

        def offer_reference_sheets(values: dict[Any, Any]) -> gr.Dropdown:
            form = form_of(values)
            choices = sheet_choices([form.reference] if form.reference else [], form.encoding)
            return _sheet_list([each for each in choices if each[1] != ALL_SHEETS])

        def offer_columns(values: dict[Any, Any]) -> list[Any]:
            form = form_of(values)
            columns, lines = column_choices(form)
            groups = gr.Dropdown([_NO_GROUPS, *columns], value=form.by if form.by in columns else "")
            ignored = gr.Dropdown(columns, value=[name for name in form.ignore if name in columns])
            return [groups, ignored, _alerts(lines)]

        def run(values: dict[Any, Any], visit: gr.Request, progress: gr.Progress = gr.Progress()) -> list[Any]:  # noqa: B008
            folder = uploads.output_folder(str(visit.session_hash))
            progress(0, "Reading")
            try:
                lines = check(form_of(values), request, folder, lambda share: progress(share, "Scoring"))
            except Exception as error:
                lines = [cause_of(error)]
            if not (folder / SCORES).exists():
                return [_alerts(lines), "", *(gr.DownloadButton(value=None, visible=False) for _ in range(2))]
            downloads = (gr.DownloadButton(value=folder / name, visible=True) for name in (REPORT, SCORES))
            return [_alerts(lines), framed((folder / REPORT).read_text(encoding="utf-8")), *downloads]

        def close(visit: gr.Request) -> None:
            uploads.hold(str(visit.session_hash), [])

        # One thing is done at a time: a run takes all cores, and forks while no other thread of ours is at work.
        in_turn: dict[str, Any] = {"concurrency_id": "tables", "api_visibility": "private"}
        quietly: dict[str, Any] = in_turn | {"show_progress": "hidden", "trigger_mode": "always_last"}
        given: set[Any] = {files, reference, encoding}
        columns = offer_columns, {*given, sheet, by, ignore}, [by, ignore, problems]
        gr.on([files.change, reference.change], forget, given, results, **quietly)
        gr.on([files.change, encoding.change], offer_sheets, given, sheet, **quietly).then(*columns, **quietly)
        sheet.input(*columns, **quietly)
        reference.change(offer_reference_sheets, given, reference_sheet, **quietly)
        fields: set[Any] = {*given, sheet, by, ignore, reference_sheet}
        start.click(run, fields, [problems, *results], show_progress_on=report, **in_turn)
        page.unload(close)
    return page


def _sheet_list(choices: list[tuple[str, str]]) -> gr.Dropdown:
    return gr.Dropdown(choices, value=choices[0][1] if choices else None, visible=bool(choices))


def _alerts(lines: Sequence[str]) -> str:
    style = "padding: .6rem 1rem; border-left: 6px solid #c2410c; color: #1c2430; background: #fdf2ec"
    return "".join(f'<p role="alert" style="{style}">{escape(printable(line))}</p>' for line in lines)
