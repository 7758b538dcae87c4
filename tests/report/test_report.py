import hashlib
import shutil

import pandas as pd
import pytest
from conftest import orders
from playwright.sync_api import sync_playwright

import datumwise
from datumwise.checkpoints import locate
from datumwise.cli.main import main

HOSTILE = "<img src=pixel.png onerror=\"document.title='run'\">`</td></table>{{ 7 * 7 }}"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    real = orders()
    twin = datumwise.make_generator("copula", habit="unrounded").fit(real).sample(300)
    table = pd.concat([real.assign(site="North"), twin.assign(site=HOSTILE)]).rename(columns={"age": HOSTILE})
    table.to_csv(folder / "<b>t.csv", index=False)
    orders(seed=1).to_csv(folder / "real.csv", index=False)
    options = ["--by", "site", "--reference", str(folder / "real.csv"), "--report", str(folder / "report.html")]
    assert main(["detect", str(folder / "<b>t.csv"), *options]) == 0
    return folder / "report.html"


def test_the_page_holds_every_part(report):
    page = report.read_text()
    parts = [
        "This page contains rows of the data",
        "Synthetic, in whole or part",
        "90% interval",
        "Rows by score",
        "suspect stretch: rows 1,000 to 1,299, counting from 0 (lines 1,002 to 1,301)",
        "<th>Line</th><th>Row</th>",
        "How numbers are written",
        "Could be innocent",
        "</code> has ",
        "1 of 2 groups",
        "the two can be told apart",
        hashlib.sha256(report.with_name("<b>t.csv").read_bytes()).hexdigest(),
        hashlib.sha256((locate("datumwise-table") / "model.safetensors").read_bytes()).hexdigest()[:16],
        "<h3>Error rates</h3>",
        "<h3>Limits</h3>",
    ]
    assert [part for part in parts if part not in page] == []
    assert "&lt;code" not in page
    assert [tag for tag in ("<img", "<script", "<b>t", "http") if tag in page.replace("http-equiv", "")] == []


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_in_a_browser_nothing_is_fetched_and_text_stays_text(report):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(report.as_uri())
        assert (requests, messages, page.title()) == ([report.as_uri()], [], "Datumwise report")
        assert page.locator("table.rows td", has_text="onerror").all_text_contents() == [HOSTILE] * 20
        assert page.locator(".finding").count() == page.locator(".finding figure").count() > 0
        assert max(bar.bounding_box()["height"] for bar in page.locator(".pair rect.marked").all()) > 50
        shades = page.locator("table.rows td").evaluate_all("all => all.map(td => getComputedStyle(td).background)")
        assert len(set(shades)) > 5
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_several_files_share_a_page_and_none_is_lost(tmp_path, checkpoint):
    orders(30).to_csv(tmp_path / "short.csv", index=False)
    orders(30)[["zone"]].assign(zone=None, id=range(30)).to_csv(tmp_path / "unusable.csv", index=False)
    (tmp_path / "empty.csv").touch()
    for model in "datumwise-table", checkpoint:
        assert main(["detect", str(tmp_path), "--report", str(tmp_path / "r.html"), "--model", model]) == 2
        page = (tmp_path / "r.html").read_text()
        assert (page.count("<article"), page.count("not read: the file is empty")) == (2, 1)
    assert "states no measured error rates" in page


def test_a_report_never_replaces_its_table(capsys, tmp_path):
    orders(30).to_csv(tmp_path / "t.html", index=False)
    with pytest.raises(datumwise.DatumwiseError, match="also an input"):
        datumwise.write_report(datumwise.detect(tmp_path / "t.html"), tmp_path / "t.html")
    assert main(["detect", str(tmp_path / "t.html"), "--report", str(tmp_path / "other.csv")]) == 2
    assert "must end in .html" in capsys.readouterr().err
