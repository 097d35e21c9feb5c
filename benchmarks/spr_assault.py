"""The paper's SPR on Assault for 10,000 steps without resets, seed 0, beside the authors' runs.

It needs `primacy fetch scores`, takes up to two hours on one core, and resumes if interrupted.
"""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.cache import cache_folder
from primacy.deep import configure, train
from primacy.deep.environments.episodes import Episodes
from primacy.deep.environments.tasks import make_environment, scores
from primacy.reports.figures import BLUE, GREY, panels, render

OUT = Path("out/spr-assault")
STEPS = 10_000
SHOOT_UPWARDS = np.int32(2)


def held_button(games: int = 20) -> float:
    """The human-normalised score of standing still and shooting, which takes no learning."""
    series, returns = Episodes(make_environment("atari:Assault", 1), 0), []
    while len(returns) < games:
        if series.step(SHOOT_UPWARDS).over:
            returns.append(series.last_return)
    return scores("atari:Assault", float(np.mean(returns)))["human_normalized"]


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    published = pd.read_csv(cache_folder() / "scores" / "primacy_spr.csv.gz")
    theirs = published.query("agent == 'SPR' and game == 'assault' and agent_step == @STEPS")["hns"]
    ours = train(configure("spr", "atari:Assault", steps=STEPS, eval_every=2_500), OUT / "seed-0")
    print(f"Authors, {len(theirs)} runs (quoted): {theirs.mean():.2f} ± {theirs.std():.2f} (SD)")
    print(f"Standing still and shooting: {held_button():.2f}")
    print(ours.to_string(index=False))
    with panels(size=(5.6, 3.2)) as (figure, (axes,)):
        label = f"Authors, {len(theirs)} runs (quoted)"
        axes.plot([STEPS] * len(theirs), theirs, "_", color=GREY, markersize=14, label=label)
        axes.plot(ours["env_step"], ours["human_normalized"], "o-", color=BLUE, label="primacy")
        axes.set(xlabel="Steps", ylabel="Human-normalised score", title="SPR on Assault")
        axes.legend()
    (OUT / "spr-assault.png").write_bytes(render(figure, "png"))


if __name__ == "__main__":
    main()
