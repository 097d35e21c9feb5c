"""`primacy reproduce`."""

from pathlib import Path
from typing import Any, Literal

from primacy import reports
from primacy.outputs import publishing
from primacy.studies.study import run_study


def main(
    study: str,
    /,
    out: Path | None = None,
    scale: Literal["small", "paper"] = "small",
    executor: Literal["local", "slurm"] | None = None,
    mask_zero_filled: bool = False,
    overwrite: bool = False,
) -> None:
    """Run a whole study, and write its tables, figures and report.html.

    Example: primacy reproduce heavy-priming --out priming

    Args:
        study: For choice: outcome-primacy, first-outcomes, choice-models or
            networks-as-participants. For deep RL: reset-claims, normalized-agents, resets,
            heavy-priming, buffer-transfer, replay-ratio, n-step, what-to-reset or auto-reset.
        out: Folder for the results; by default, out/STUDY. An interrupted study resumes there.
        scale: For deep RL studies: small fits two cores. paper needs a cluster, so its first call
            only writes paper.toml, for you to add a [slurm] table. For first-outcomes, paper takes
            more controls and more people.
        executor: Where the runs of a deep RL study go; by default, this machine.
        mask_zero_filled: Treat the tournament's 635 zero-filled rows as missed trials.
        overwrite: Replace a finished report, and any run whose settings are not the study's.
    """
    out = out or Path("out") / study
    given: dict[str, Any] = {"executor": executor, "mask_zero_filled": mask_zero_filled}
    options = {name: value for name, value in given.items() if value}
    with publishing(out, "report.html", "results.csv", overwrite=overwrite) as folder:
        result = run_study(study, out, scale, overwrite, options)
        result.save(folder)
        reports.report(result, folder)
    print(out / "report.html")
