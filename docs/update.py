"""Copy a study's results into the manual, between the two marks that name the study.

Run `primacy reproduce STUDY`, which writes to out/STUDY, and then: python docs/update.py STUDY...
"""

import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from primacy.reports.page import Block, Notice, Plot, Section, Table
from primacy.studies.outcome_primacy.names import LEARNERS
from primacy.studies.outcome_primacy.page.lookup import Findings
from primacy.studies.outcome_primacy.page.tables import comparison
from primacy.studies.study import StudyResult, Tables

DOCS = Path(__file__).parent
FIGURES_SHOWN = "curves"  # Of a deep RL study's figures, those whose names end so.


def markdown(block: Block, study: str) -> str:
    """A block's text. A figure is copied beside the docs."""
    if isinstance(block, Plot):
        copy = f"figures/{study}-{block.name.replace('_', '-')}.png"
        shutil.copyfile(Path("out", study, "figures", f"{block.name}.png"), DOCS / copy)
        return f"![{study}: {block.name.replace('_', ' ')}](../{copy})\n\n{block.caption}".strip()
    if isinstance(block, Table):
        rows = [block.frame.columns, ["---"] * block.frame.shape[1], *block.frame.to_numpy()]
        return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", block.caption]).strip()
    return block.text if isinstance(block, Notice) else block


def in_full(sections: Iterable[Section]) -> Iterator[Block]:
    for section in sections:
        yield f"## {section.title}"
        yield from section.blocks


def beside_the_paper(tables: Tables) -> Iterator[Block]:
    """Only those results of the human study that have a published value."""
    yield "## Published against measured"
    for learner in ("people", "ric", "arbitrary", "ric-homogeneous", "arbitrary-homogeneous"):
        yield f"### {LEARNERS[learner]}"
        yield Table(comparison(Findings(tables).results(learner).dropna(subset="published")))


def number(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 3 else f"{value:.0f}"


def interval(row: pd.Series) -> str:
    if pd.isna(row["low"]):
        return number(row["estimate"])
    return f"{number(row['estimate'])} ({number(row['low'])} to {number(row['high'])})"


def arms(tables: Tables) -> Iterator[dict[str, str]]:
    """A row for each arm, with every run's final score, and the gains over its baselines."""
    for _, level in tables["aggregates"].query("metric == 'iqm'").iterrows():
        arm = level["agent"]
        finals, gains = (
            tables[n][tables[n]["agent"] == arm] for n in ("final_scores", "contrasts")
        )
        by_task = finals.sort_values("seed").groupby("task")["return"]
        yield {
            "Arm": arm,
            "Final score of each seed": "; ".join(", ".join(map(number, x)) for _, x in by_task),
            "IQM": interval(level),
            "Gain": "; ".join(f"{interval(g)} over {g['baseline']}" for _, g in gains.iterrows()),
        }


def blocks(study: str) -> Iterator[Block]:
    tables = {path.stem: pd.read_csv(path) for path in Path("out", study).glob("*.csv")}
    page = StudyResult(study, "small", tables).page()
    if "contrasts" in tables and study != "auto-reset":
        yield tables["design"]["description"].iloc[0]
        plots = (block for block in in_full(page.sections) if isinstance(block, Plot))
        yield from (plot for plot in plots if plot.name.endswith(FIGURES_SHOWN))
        yield Table(pd.DataFrame(arms(tables)))
        if "random" in tables:
            scores = (f"{number(row.score)} on {row.task}" for row in tables["random"].itertuples())
            yield f"Random actions score {', '.join(scores)}."
    elif study == "outcome-primacy":
        yield page.lead
        yield from in_full(each for each in page.sections if each.title != "Every result")
        yield from beside_the_paper(tables)
    else:
        yield from in_full(page.sections)


def update(study: str) -> None:
    mark = f"<!-- python docs/update.py {study} -->"
    path = next((each for each in DOCS.rglob("*.md") if mark in each.read_text("utf-8")), None)
    if path is None:
        sys.exit(f"No page has the mark {mark}")
    before, _, after = path.read_text("utf-8").split(mark)
    text = "\n\n".join([mark, *(markdown(block, study) for block in blocks(study)), mark])
    path.write_text(before + text + after, "utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        update(name)
