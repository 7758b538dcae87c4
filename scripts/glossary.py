"""Write docs/statistics.md from the statistics' declarations."""

from pathlib import Path

from datumwise.report.glossary import glossary

if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs" / "statistics.md").write_text(glossary(), encoding="utf-8")
