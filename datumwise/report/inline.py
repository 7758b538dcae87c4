"""The report inside another page, such as a notebook or the app."""

from html import escape

_HEIGHT = 720  # pixels


def framed(page: str) -> str:
    """The sandbox allows no script, and keeps the two pages' styles apart."""
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)  # or its links would lead to the outer page
    style = f"width: 100%; height: {_HEIGHT}px; border: 1px solid #d9dee6; background: #fff; resize: vertical"
    return f'<iframe sandbox title="Datumwise report" style="{style}" srcdoc="{escape(page)}"></iframe>'
