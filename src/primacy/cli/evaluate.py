"""`primacy evaluate`."""

from pathlib import Path

from primacy import deep


def main(
    run: Path,
    /,
    episodes: int = 10,
    seed: int = 0,
    video: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Play a run's newest policy, and print each episode's return as CSV.

    Example: primacy evaluate run --episodes 20 --video walker.gif

    Args:
        run: A folder that `primacy train` wrote.
        episodes: How many episodes to play.
        seed: Decides how the episodes start.
        video: Also film the first episode, as a .gif or an .mp4.
        overwrite: Replace a video that primacy recorded.
    """
    policy = deep.load_policy(run)
    if video:
        policy.record_video(video, seed=seed, overwrite=overwrite)
    print(policy.evaluate(episodes, seed=seed).to_csv(index=False, lineterminator="\n"), end="")
