"""The page of a simulated experiment: what played, and the measures that people would get."""

import pandas as pd

from primacy.choice.analysis import Analysis
from primacy.choice.models.model import Model
from primacy.reports.choice import analysis
from primacy.reports.choice.tables import table
from primacy.reports.page import Block, Notice, Page, Section


def page(result: Analysis, model: Model, parameters: pd.DataFrame, payoffs: str, seed: int) -> Page:
    blocks: list[Block] = [
        Notice(f"These choices were simulated with seed {seed}. No person made them."),
        f"{model.name} is {model.description}. {payoffs}",
    ]
    if not parameters.empty:
        spread = parameters.agg(["min", "median", "max"]).T.reset_index(names="parameter")
        blocks.append(table(spread, "The parameters, over participants."))
    methods = Section("Methods", [analysis.methods(result)])
    sections = [Section("The simulation", blocks), *analysis.sections(result), methods]
    return Page(f"Simulated choices of {model.name}", analysis.headline(result), sections)
