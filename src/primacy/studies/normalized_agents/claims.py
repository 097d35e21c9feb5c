"""The questions beyond the paper, as comparisons of arms. They were fixed with the arms."""

from primacy.studies.claims import Claim, Topics
from primacy.studies.normalized_agents import arms

TOPICS: Topics = {
    "LayerNorm": [
        Claim("Priming harms SAC with LayerNorm", (arms.NORM, arms.NORM_PRIMED)),
        Claim("A high ratio harms SAC with LayerNorm", (arms.NORM, arms.NORM_HIGH)),
        Claim("Resets add to LayerNorm at a high ratio", (arms.NORM_HIGH_RESETS, arms.NORM_HIGH)),
    ],
    "Lean": [
        Claim("Priming harms lean", (arms.LEAN, arms.LEAN_PRIMED)),
        Claim("Resets add to lean", (arms.LEAN_RESETS, arms.LEAN)),
        Claim("One reset helps a primed lean", (arms.LEAN_RESCUED, arms.LEAN_PRIMED)),
    ],
    "Automatic resets": [
        Claim("Auto does a healthy agent no harm", (arms.HEALTHY, arms.AUTO), denied=True),
    ],
}
