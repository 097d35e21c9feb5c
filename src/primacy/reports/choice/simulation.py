"""The page of a simulated experiment: what played, and the measures that people would get."""

from primacy.choice.simulation.experiment import Simulation
from primacy.reports.choice import analysis
from primacy.reports.choice.tables import table
from primacy.reports.page import Block, Notice, Page, Section


def page(simulation: Simulation) -> Page:
    result, model, parameters = simulation.analysis, simulation.model, simulation.parameters
    blocks: list[Block] = [
        Notice(f"These choices were simulated with seed {simulation.seed}. No person made them."),
        f"{model.name} is {model.description or 'defined by the user'}. "
        f"{simulation.bandit.payoff_description}",
    ]
    if simulation.from_posterior:
        blocks.append("The parameters are one draw from the posterior of a fit.")
    if columns := [str(name) for name in parameters if name not in model.bounds]:
        blocks.append(f"Parameters change within a person, with {' and '.join(columns)}.")
    if values := list(model.bounds):
        spread = parameters[values].agg(["min", "median", "max"]).T.reset_index(names="parameter")
        blocks.append(table(spread, "The parameters, over participants."))
    methods = Section("Methods", [analysis.methods(result)])
    sections = [Section("The simulation", blocks), *analysis.sections(result), methods]
    return Page(f"Simulated choices of {model.name}", analysis.headline(result), sections)
