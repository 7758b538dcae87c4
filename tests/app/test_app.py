"""The web page, in a real browser."""

import json
import os
import runpy
import shutil
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import pandas as pd
import pytest
import yaml
from conftest import orders
from playwright.sync_api import expect, sync_playwright

import datumwise
from datumwise.app.server import running
from datumwise.cli.main import main

HOSTILE = "<img src=x onerror=\"top.document.title='run'\">${top.document.title='run'}{{7*7}}"
REAL = orders(200)
TWIN = datumwise.make_generator("copula", habit="unrounded").fit(REAL).sample(200)
SLOW = 30_000  # milliseconds

pytestmark = pytest.mark.filterwarnings("ignore::Warning:gradio")
expect.set_options(timeout=SLOW)


@pytest.fixture(scope="module")
def url():
    with pytest.MonkeyPatch.context() as patch:
        for name in "GRADIO_TEMP_DIR", "GRADIO_ANALYTICS_ENABLED":  # so that they are put back
            patch.setenv(name, "True")
        with running(max_upload=1) as url:
            yield url
        assert not Path(os.environ["GRADIO_TEMP_DIR"]).exists()


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, url):
    """Afterwards, it must have asked for nothing from elsewhere, and have left no data on the server."""
    page, elsewhere = browser.new_page(), []
    page.route(
        lambda address: not address.startswith(url), lambda route: (elsewhere.append(route.request.url), route.abort())
    )
    page.on("console", lambda message: "Content Security Policy" in message.text and elsewhere.append(message.text))
    page.goto(url)
    yield page
    assert (elsewhere, page.title()) == ([], "Datumwise")
    page.close()
    deadline = time.monotonic() + SLOW / 1000
    while stored() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert stored() == []


def stored():
    paths = Path(os.environ["GRADIO_TEMP_DIR"]).rglob("*.*")
    return sorted(path.name for path in paths)


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")
    expect(page.get_by_role("option")).to_have_count(0)


def download(page, label):
    with page.expect_download() as event:
        page.get_by_text(label).click()
    return event.value.path()


def test_a_workbook_gets_the_commands_result(page, tmp_path):
    table = TWIN.assign(site=["Lund", "Oslo"] * 100, **{HOSTILE: [HOSTILE, "a", "b", "c"] * 50})
    with pd.ExcelWriter(tmp_path / "claims.xlsx") as book:
        REAL[["age", "zone"]].to_excel(book, sheet_name="Old", index=False)
        table.to_excel(book, sheet_name="2024", index=False)
    REAL.to_csv(tmp_path / "real.csv", index=False)

    page.locator("#tables input[type=file]").set_input_files(tmp_path / "claims.xlsx")
    expect(page.get_by_label("Sheet", exact=True)).to_have_value("All sheets")
    choose(page, "Sheet", "2024")
    page.get_by_text("Reference and encoding").click()
    page.locator("#reference input[type=file]").set_input_files(tmp_path / "real.csv")
    expect(page.locator("#reference")).to_contain_text("KB")
    choose(page, "Group column", "site")
    choose(page, "Columns to ignore", "tip")
    page.get_by_role("button", name="Check").click()

    report = page.frame_locator("#report iframe")
    expect(report.locator(".verdict")).to_contain_text("Synthetic")
    for words in "claims.xlsx", "Against the reference real.csv", "groups of site", "ignored on request): tip", HOSTILE:
        expect(report.locator("body")).to_contain_text(words)
    expected = datumwise.detect(tmp_path / "claims.xlsx", sheet="2024", by="site", ignore="tip")
    scores = pd.read_csv(download(page, "Download the row scores"))
    assert scores.score.tolist() == pytest.approx(expected.row_scores, abs=1e-6)
    assert expected.details.sha256 in download(page, "Download the report").read_text()
    assert stored() == ["claims.xlsx", "real.csv", "report.html", "scores.csv"]


def test_bad_files_show_their_cause(page, tmp_path):
    (tmp_path / "large.csv").write_text("a,b\n" * 300_000)
    (tmp_path / "ragged.csv").write_text("a,b\n1,2\n3,4\n<img src=x>,6,7\n")
    REAL[:50].to_csv(tmp_path / "good.csv", index=False)
    page.locator("#tables input[type=file]").set_input_files(tmp_path / "large.csv")
    expect(page.get_by_text("exceed").first).to_be_visible()
    assert stored() == []

    page.reload()
    page.locator("#tables input[type=file]").set_input_files([tmp_path / "ragged.csv", tmp_path / "good.csv"])
    cause = "ragged.csv: row 4 has 3 fields where the header has 2: the file is ragged or cut off at '<img src=x>,6,7'"
    expect(page.locator("#problems [role=alert]")).to_have_text(cause)
    page.get_by_role("button", name="Check").click()
    expect(page.frame_locator("#report iframe").locator("table.files")).to_contain_text("not read: row 4")


def test_only_this_computer_is_served(url):
    address = urlsplit(url)
    assert address.hostname == "127.0.0.1"
    assert json.load(urlopen(f"{url}config"))["analytics_enabled"] is False
    connection = HTTPConnection(address.hostname, address.port)
    connection.request("GET", "/", headers={"Host": "elsewhere.invalid"})
    assert connection.getresponse().status == 400


def test_the_space_runs_from_its_own_folder(monkeypatch, tmp_path, checkpoint):
    space = tmp_path / "space"
    assert main(["export", checkpoint, "--space", "--output", str(space)]) == 0
    card = yaml.safe_load((space / "README.md").read_text().split("---")[1])
    assert (card["sdk"], card["app_file"]) == ("gradio", "app.py")
    assert "transformers" in (space / "requirements.txt").read_text()
    packages = {"datumwise", "modeling_datumwise", "tokenization_datumwise"}
    assert {path.parent.name for path in space.glob("*/__init__.py")} == packages
    assert (space / "datumwise/report/page.html").exists()

    def serve(**options):
        with running(**options) as url:
            configs.append(urlopen(f"{url}config").read().decode())

    configs = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datumwise.app.server.serve", serve)
    for name, value in {"SERVER_NAME": "127.0.0.1", "TEMP_DIR": "", "ANALYTICS_ENABLED": ""}.items():
        monkeypatch.setenv(f"GRADIO_{name}", value)
    runpy.run_path(str(space / "app.py"))
    assert "uploaded to this server" in configs[0]
