from conftest import people

from datumwise import build_corpus
from datumwise.cli.main import main
from datumwise.evaluation import timings


def test_the_benchmark_gives_a_figure_for_every_part(monkeypatch, capsys, tmp_path):
    for name, value in {"_SHORT_SECONDS": 1e-9, "_TRAINING_SECONDS": 0, "_TRAINING_STEPS": 2, "_PLAIN_ROWS": 8}.items():
        monkeypatch.setattr(timings, name, value)
    monkeypatch.setattr(timings, "build_corpus", lambda *paths: build_corpus(*paths, generators=["copula"], jobs=1))
    people(60)[["age", "job", "height"]].to_csv(tmp_path / "t.csv", index=False)
    parts = ["detect", "pipeline", "model", "report", "training"]
    assert main(["speed", str(tmp_path / "t.csv"), "--rows", "120", "--parts", *parts]) == 0
    lines = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
    figures = {line[0][2:]: line[1] for line in lines}
    assert (figures["Rows"], figures["Columns"]) == ("120", "3")
    rates = [f"datumwise-{model}: {part}, x plain" for model in ("row", "table") for part in parts[:3]]
    for measure in [*rates, "Training, x plain", "Corpus builder, s", "Report, s"]:
        assert float(figures[measure].replace(",", "")) >= 0
