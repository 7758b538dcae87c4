import re
from pathlib import Path

import pytest

import datumwise
from datumwise.checkpoints import BUNDLED

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("hub_card/*/README.md"))]


def blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name in BUNDLED:
        datumwise.export(name, folder / f"{name.removeprefix('datumwise-')}-model")
    return folder


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_python_examples_run(monkeypatch, exports, page):
    monkeypatch.chdir(exports)
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(exports / "modules"))
    names = {"__name__": __name__}
    for block in blocks(page):
        exec(block, names)
    assert names.keys() & {"result", "logits", "twin", "scores"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
