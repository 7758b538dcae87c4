import hashlib
import shutil

import pandas as pd
import pytest
from conftest import orders
from forensics.studies import MEASURES, SITE_D, survey, trial
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_diabetes

import datumwise
from datumwise.checkpoints import locate
from datumwise.cli.main import main
from datumwise.report.summary import summarise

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


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def test_in_a_browser_nothing_is_fetched_and_text_stays_text(report, browser):
    with browser.new_page() as page:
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


@pytest.fixture(scope="module")
def forged(tmp_path_factory):
    """A wide table in which site D copies site A, and site F was drawn column by column."""
    frame = trial().join(survey().add_prefix("answer_to_question_").iloc[:, 4:])
    frame.iloc[SITE_D, 2:] = frame.iloc[:50, 2:].to_numpy()
    for seed, name in enumerate(MEASURES):
        frame.loc[frame.site == "F", name] = frame[name].sample(50, random_state=seed).to_numpy()
    path = tmp_path_factory.mktemp("forged") / "trial.csv"
    frame.to_csv(path, index=False)
    result = datumwise.detect(path, by="site")
    datumwise.write_report(result, path.with_suffix(".html"))
    return result, path.with_suffix(".html")


def test_a_suspect_site_is_in_the_headline_and_has_its_reasons(forged):
    result, path = forged
    reasons = {group["group"]: " ".join(group["reasons"]) for group in result.groups if group["suspect"]}
    assert {"D", "F"} <= reasons.keys() <= {"A", "D", "F"}
    assert "correlate at" in reasons["F"]
    for headline in summarise(result).splitlines()[0], path.read_text().partition("<strong>")[2].partition("<h3>")[0]:
        assert "suspect: " in headline
        assert "copied rows" in headline
        assert "o evidence" not in headline


# Words that the layout has cut in two, and cells that stick out of the page.
BROKEN_WORDS = """() => {
  const walker = document.createTreeWalker(document.querySelector("article"), NodeFilter.SHOW_TEXT), broken = [];
  while (walker.nextNode()) {
    for (const word of walker.currentNode.data.matchAll(/(?<![\\w])[A-Za-z]{2,12}(?![\\w])/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      const isHash = walker.currentNode.parentNode.matches(".hash");
      if (!isHash && new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""
A4_WIDTH = round((210 - 2 * 14) / 25.4 * 96)  # in pixels, within the page's margins


@pytest.mark.parametrize(("media", "width"), [("print", A4_WIDTH), ("screen", 360)])
def test_the_page_fits_a4_and_a_phone(forged, browser, media, width):
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        page.emulate_media(media=media)
        page.goto(forged[1].as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(BROKEN_WORDS) == []
        assert page.locator(".irregularity td.marked").count() > 20
        assert page.locator(".irregularity figure").count() >= 2
        assert not page.locator("details table").first.is_visible()


def test_a_clean_table_gets_a_short_page(tmp_path):
    datumwise.write_report(datumwise.detect(load_diabetes(as_frame=True, scaled=False).frame), tmp_path / "r.html")
    body = (tmp_path / "r.html").read_text().partition("<body>")[2].partition("<footer>")[0]
    assert "No evidence of synthetic rows; no irregularities" in body
    assert "Tested and clean: duplicate rows" in body
    assert [part for part in ("<svg", "<table", "Could be innocent", "contains rows") if part in body] == []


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
