"""`simulate_and_analyze`: one simulated experiment, with all that it takes to report it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from primacy.choice.analysis import Analysis, analyze
from primacy.choice.inference.fitted import Fit
from primacy.choice.models.model import Model
from primacy.choice.saving import Files, save_files
from primacy.choice.simulation.cells import ParameterDraws
from primacy.choice.simulation.players import Given, unpack
from primacy.choice.simulation.playing import parameter_tables, simulate
from primacy.choice.tasks.bandit import Bandit
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Simulation:
    """What `simulate_and_analyze` made.

    Attributes:
        parameters: The value of every parameter, indexed by participant. Where values change within
            a person, there is a row for each of their cells, after the columns that name it.
        from_posterior: Whether those values are one draw from a posterior.
        trials: The choices that `model` made on `bandit`.
        analysis: Those choices, measured as people's would be.
    """

    model: Model
    bandit: Task
    parameters: pd.DataFrame
    trials: Trials
    analysis: Analysis
    seed: int
    from_posterior: bool = False

    def __repr__(self) -> str:
        return f"Simulated {self.trials.describe()}."

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write the trials, the parameters, any table of problems and the settings to `out`.

        `trials.csv` is the table of `Trials`, with any covariates and a column `task`, and reads
        back without flags. `--fits` reads `parameters.csv`, and `--problems` reads `problems.csv`.
        The people's own columns, such as response times, are left out unless the model reads them.
        `simulation.json` has `format_version`, `model`, `task`, `payoff_description`, `seed` and
        `from_posterior`.
        """
        frame, people = self.trials.frame, self.trials.covariates
        frame = frame.join(people.drop(columns=frame.columns, errors="ignore"), on="participant")
        files: Files = {
            "problems.csv": self.bandit.problems if isinstance(self.bandit, Bandit) else None,
            "parameters.csv": self.parameters.reset_index().assign(model=self.model.name),
            "trials.csv": frame.assign(task=self.bandit.name),
            "simulation.json": {
                "model": self.model.name,
                "task": self.bandit.name,
                "payoff_description": self.bandit.payoff_description,
                "seed": int(self.seed),
                "from_posterior": self.from_posterior,
            },
        }
        save_files(files, out, overwrite)


def simulate_and_analyze(
    model: str | Model | Fit, bandit: Task, parameters: Given = None, *, seed: int = 0
) -> Simulation:
    """`simulate` and then `analyze`, as `primacy simulate` does. The result has a report.

    >>> from primacy.choice import draw_problems
    >>> bandit = Bandit.from_problems(draw_problems(3), participants=2, trials=10)
    >>> simulate_and_analyze("chance", bandit).analysis.audit.counts["trials"]
    60
    """
    trials = simulate(model, bandit, parameters, seed=seed)
    model, parameters = unpack(model, parameters)
    return Simulation(
        model=model,
        bandit=bandit,
        parameters=next(parameter_tables(model, bandit, parameters, seed)),
        trials=trials,
        analysis=analyze(trials, seed=seed),
        seed=seed,
        from_posterior=isinstance(parameters, ParameterDraws),
    )
