"""Where the paper does not reproduce, is misprinted, or leaves something unsaid."""

from collections.abc import Iterator

from primacy.studies.outcome_primacy.page.lookup import Findings
from primacy.studies.outcome_primacy.results import outside_range


def departures(found: Findings) -> list[str]:
    return [*_in_the_data(found), *_in_the_models(found), *_in_table_1(found)]


def _in_the_data(found: Findings) -> Iterator[str]:
    ours, paper = found.measured("people"), found.published("people")
    yield (
        f"The standard errors of A_L and A_H do not reproduce. The paper has "
        f"{paper['after_low_sem']:.2f} for both; over cells they are {ours['after_low_sem']:.3f} "
        f"and {ours['after_high_sem']:.3f}."
    )
    yield (
        f"The paper moves between two samples without saying so. Its t-test of A_H against A_L "
        f"uses the {ours['problems']:.0f} problems that have both cells, but its Hedges' g and its "
        f"curves use all cells. On those problems g is {ours['hedges_g_paired']:.3f}, not "
        f"{ours['hedges_g']:.3f}, and the curves differ on {ours['trials_apart_paired']:.0f} "
        f"trials, not {ours['trials_apart']:.0f}."
    )
    yield (
        f"The ANOVA's error degrees of freedom are misprinted as {paper['anova_df']:.0f}. They are "
        f"{ours['anova_df']:.0f}."
    )
    yield (
        f"Two shares are a point off: risky again on trial 2 after a high outcome is "
        f"{ours['second_after_high']:.4f} (published {paper['second_after_high']:.2f}), and the "
        f"risky rate at high P_H is {ours['rate_common']:.4f} ({paper['rate_common']:.2f})."
    )
    yield (
        f"The effect on trial 2 passes the paper's t-test, at t = {ours['second_t']:.2f}. With "
        f"participants and problems as clusters it is "
        f"{found.with_interval('people', 'second_primacy')}."
    )
    yield (
        "The paper's binomial p-values match a one-sided normal approximation. Ours are exact "
        "and two-sided."
    )


def _in_the_models(found: Findings) -> Iterator[str]:
    free, bounded = found.measured("arbitrary-free"), found.measured("arbitrary")
    yield (
        f"The paper's simulation of arbitrary appears only with Q0 ≥ 0, a bound that it does not "
        f"state. With Q0 free the model is likelier than ric for {free['likelier_than_ric']:.0f} "
        f"of the 200 people, against {bounded['likelier_than_ric']:.0f} with the bound, and yet "
        f"behaves unlike them."
    )
    yield (
        f"The paper finds that power-law fits worse than ric and has no primacy, without giving "
        f"numbers, bounds or a start. That does not reproduce with the optimistic start of ric and "
        f"α in [0, 10]: it is likelier than ric for "
        f"{found.measured('power-law')['likelier_than_ric']:.0f} people, and its A_H - A_L is "
        f"{found.with_interval('power-law', 'primacy')}. The range of α in which learning "
        f"converges is misprinted: it is 1/2 < α ≤ 1."
    )
    results = found.tables["results"]
    simulated = results[results["learner"] != "people"].dropna(subset=["published", "low"])
    yield (
        f"The paper's simulated results seem to come from one experiment each, so ours are means "
        f"with a range. Of its {len(simulated)} values, {outside_range(simulated).sum()} lie "
        f"outside the range of 95% of ours; their rows say so."
    )


def _in_table_1(found: Findings) -> Iterator[str]:
    ours, paper = found.measured("basic-rl"), found.published("basic-rl")
    yield (
        f"Basic RL's P_agree and ρ on the estimation set do not reproduce, and look swapped: "
        f"{paper['estimation_agreement']:.0f} and {paper['estimation_correlation']:.2f} in the "
        f"paper, {ours['estimation_agreement']:.0f} and {ours['estimation_correlation']:.2f} here."
    )
    ours, paper = found.measured("arbitrary-homogeneous"), found.measured("arbitrary-published")
    yield (
        f"Our search for homogeneous arbitrary ends away from the published parameters, at Q0 = "
        f"{ours['initial_value']:.1f}. Its MSD is {ours['estimation_msd']:.1f} on the estimation "
        f"set and {ours['competition_msd']:.1f} on the competition set, where theirs give "
        f"{paper['estimation_msd']:.1f} and {paper['competition_msd']:.1f}."
    )
    yield (
        f"Homogeneous ric predicts the rates well but has little primacy: with the published "
        f"parameters, A_H - A_L is {found.with_interval('ric-published', 'primacy')}."
    )
    mixed = found.measured("ric-heterogeneous")
    yield (
        f"Heterogeneous ric reaches its published estimation score only with each person on their "
        f"own 12 problems: an MSD of {mixed['estimation_msd']:.1f}, against "
        f"{mixed['estimation_msd_everywhere']:.1f} if everyone plays every problem."
    )
    yield (
        "The scores of the two-stage sampler and ACT-R are quoted, since their definitions are "
        "missing or incomplete. Normalized RL with inertia lacks the original's fourth parameter."
    )
