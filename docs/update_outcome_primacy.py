"""Copy the results of `primacy reproduce outcome-primacy --out DIR` into outcome-primacy.md.

Run: python docs/update_outcome_primacy.py DIR
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from primacy.reports.page import Block, Notice, Plot, Table
from primacy.reports.studies.outcome_primacy import page, tables
from primacy.reports.studies.outcome_primacy.lookup import Findings
from primacy.studies import StudyResult
from primacy.studies.outcome_primacy.names import LEARNERS

DOCS = Path(__file__).parent
MARK = "<!-- Between these two marks, update_outcome_primacy.py writes the text. -->"


def markdown(block: Block, out: Path) -> str:
    """A block's text. A figure is copied beside the docs."""
    if isinstance(block, Plot):
        copy = f"figures/outcome_primacy_{block.name}.png"
        shutil.copyfile(out / "figures" / f"{block.name}.png", DOCS / copy)
        return f"![{block.name.replace('_', ' ')}]({copy})\n\n{block.caption}"
    if isinstance(block, Table):
        rows = [block.frame.columns, ["---"] * block.frame.shape[1], *block.frame.to_numpy()]
        return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", block.caption]).strip()
    return block.text if isinstance(block, Notice) else block


def paragraphs(out: Path) -> Iterator[str]:
    """The report, with only those of its results that have a published value."""
    found = Findings({path.stem: pd.read_csv(path) for path in out.glob("*.csv")})
    report = page(StudyResult("outcome-primacy", "small", found.tables))
    yield report.lead
    for section in report.sections:
        if section.title != "Every result":
            yield f"## {section.title}"
            yield from (markdown(block, out) for block in section.blocks)
    yield "## Published against measured"
    for learner in ("people", "ric", "arbitrary", "ric-homogeneous", "arbitrary-homogeneous"):
        yield f"### {LEARNERS[learner]}"
        published = found.results(learner).dropna(subset="published")
        yield markdown(Table(tables.comparison(published)), out)


if __name__ == "__main__":
    path = DOCS / "outcome-primacy.md"
    before, _, after = path.read_text("utf-8").split(MARK)
    text = "\n\n".join([MARK, *paragraphs(Path(sys.argv[1])), MARK])
    path.write_text(before + text + after, "utf-8")
