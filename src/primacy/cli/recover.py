"""`primacy recover`."""

from pathlib import Path

from primacy import choice, reports
from primacy.cli.design_options import (
    USUAL_DESIGN,
    USUAL_REPLAY,
    DesignOptions,
    ReplayOptions,
    with_participants,
)
from primacy.cli.effect_options import NO_EFFECT, EffectOptions
from primacy.cli.model_options import USUAL_FITTING, USUAL_SAMPLER, FittingOptions, SamplerOptions
from primacy.cli.results import paths_of, resumable
from primacy.outputs import publishing


def main(
    data: tuple[str, ...] = (),
    /,
    out: Path = Path("out/recover"),
    simulated_participants: int = 100,
    sample_sizes: tuple[int, ...] = (),
    simulations: int = 100,
    overwrite: bool = False,
    fitting: FittingOptions = USUAL_FITTING,
    stating: EffectOptions = NO_EFFECT,
    sampler: SamplerOptions = USUAL_SAMPLER,
    design: DesignOptions = USUAL_DESIGN,
    reading: ReplayOptions = USUAL_REPLAY,
) -> None:
    """Check parameter recovery, model recovery and power.

    The models are by default ric and arbitrary on a bandit, and any other task's usual ones. The
    power is that to show that the first outcome is special, or else to find a stated --effect.

    Example: primacy recover choices.csv --model ric q-learning --sample-sizes 20 40 80

    Example: primacy recover --task iowa --participants 40 --model pvl-delta orl

    Example: primacy recover pilot.csv --model ric --effect learning_rate=0.3:0.45 --within

    Args:
        data: Files, folders or the name tournament. True values come from fits to these trials;
            without any, from each parameter's range.
        out: Folder for the results. An interrupted run resumes there.
        simulated_participants: How many participants each model plays, to be fitted.
        sample_sizes: Numbers of participants at which to find the power; by default the design's.
        simulations: Simulated experiments for each power.
        overwrite: Replace finished results.
    """
    from primacy.choice.evaluation.recovery import default_models

    design, reading = with_participants(design, reading)
    effect = stating.stated(sampler)
    inputs = paths_of([*data, reading.participants, design.problems])
    with (
        resumable(out) as checkpoints,
        publishing(out, "report.html", overwrite=overwrite, inputs=inputs) as folder,
    ):
        trials = reading.read_if_given(data)
        task = design.task(trials, reading.task, fitting.seed)
        recovery = choice.recover(
            trials,
            fitting.models(*default_models(task), task=task),
            bandit=task,
            effect=effect,
            nuts=sampler.nuts(),
            simulated_participants=simulated_participants,
            sample_sizes=sample_sizes,
            simulations=simulations,
            starts=fitting.starts,
            seed=fitting.seed,
            checkpoints=checkpoints,
        )
        recovery.save(folder)
        reports.report(recovery, folder)
    print(recovery, out / "report.html", sep="\n\n")
