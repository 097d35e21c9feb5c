"""`primacy evaluate`."""

from pathlib import Path
from typing import Literal

from primacy import deep


def main(
    run: Path,
    /,
    episodes: int = 10,
    seed: int = 0,
    video: Path | None = None,
    overwrite: bool = False,
    checkpoint: Literal["last", "best"] = "last",
    export: Path | None = None,
) -> None:
    """Play a run's policy, and print each episode's return as CSV.

    Example: primacy evaluate run --episodes 20 --video walker.gif

    Args:
        run: A folder that `primacy train` wrote.
        episodes: How many episodes to play.
        seed: Decides how the episodes start.
        video: Also film the first episode, up to 3,000 decisions, as a .gif or with ffmpeg an .mp4.
        overwrite: Replace a video or an export that primacy wrote.
        checkpoint: The last policy that was saved, or the best in the run's evaluations.
        export: Also save the policy as a file that JAX runs without primacy.
    """
    policy = deep.load_policy(run, checkpoint)
    if export:
        policy.export(export, overwrite=overwrite)
    if video:
        policy.record_video(video, seed=seed, overwrite=overwrite)
    print(policy.evaluate(episodes, seed=seed).to_csv(index=False, lineterminator="\n"), end="")
