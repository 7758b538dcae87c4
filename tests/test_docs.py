import re
import shlex
from pathlib import Path

import pytest
from conftest import orders

import datumwise
from datumwise.checkpoints import BASE, BUNDLED
from datumwise.cli.main import _parser, main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("hub_card/*/README.md"))]


def blocks(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    """The arguments of each `datumwise` command in a page's shell blocks."""
    text = "".join(blocks(page, "sh")).replace("\\\n", "")
    return [shlex.split(line, comments=True) for line in re.findall(r"(?:^|&& |-m )datumwise (.*)", text, re.MULTILINE)]


def wording(output):
    """The lines of a command's output, without the figures and column names that rounding may change."""
    return set(re.sub(r"\d+|`.*?`", "#", output).splitlines())


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name in (*BUNDLED, BASE):
        datumwise.export(name, folder / f"{name.removeprefix('datumwise-')}-model")
    return folder


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_python_examples_run(monkeypatch, exports, page):
    monkeypatch.chdir(exports)
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(exports.parent / "modules"))
    names = {"__name__": __name__}
    for block in blocks(page):
        exec(block, names)
    assert names.keys() & {"result", "logits", "twin", "scores"}


def test_the_readmes_commands_run(monkeypatch, capsys, tmp_path):
    """Its `pip` and `pytest` commands are run by `.ci/run`."""
    monkeypatch.chdir(tmp_path)
    orders(200).to_excel("claims.xlsx", index=False)
    assert [main(command) for command in commands(PAGES[0])] == [0, 0]
    output = capsys.readouterr().out
    for line in "The real table: no evidence", "The twin: synthetic", "from the twin: synthetic", "claims.xlsx: ":
        assert line in output
    (sample,) = blocks(PAGES[0], "text")
    assert wording(sample) - wording(output) == set()
    assert "claims.xlsx" in (tmp_path / "claims.html").read_text()


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_have_the_options_shown(page):
    assert all(_parser().parse_args(command).run for command in commands(page))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
