"""The page: each figure with its finding, Table 1, and then every result."""

from collections.abc import Iterator

import pandas as pd

from primacy.reports.page import Block, Notice, Page, Plot, Section, Table
from primacy.studies.outcome_primacy.names import LEARNERS
from primacy.studies.outcome_primacy.page import figures, tables
from primacy.studies.outcome_primacy.page.departures import departures
from primacy.studies.outcome_primacy.page.lookup import Findings
from primacy.studies.study import StudyResult

_ERRORS = "± 1 SE for the people, and ± 1 SD over simulated experiments for the models"


def page(result: StudyResult) -> Page:
    found = Findings(result.tables)
    sections = {
        "The experiment": _experiment,
        "Outcome primacy": _primacy,
        "Later outcomes": _influence,
        "Exploration and choice": _choice,
        "Rare events": _rare_events,
        "Other payoffs": _other_payoffs,
        "Likelihood against behaviour": _likelihood,
        "Predicting each problem": _prediction,
        "Where we differ from the paper": departures,
        "Every result": _every_result,
        "Methods": _methods,
    }
    body = [Section(title, list(blocks(found))) for title, blocks in sections.items()]
    return Page("The role of first impression in operant learning", _lead(found), body)


def _lead(found: Findings) -> str:
    people = found.measured("people")
    return (
        f"Shteingart, Neiman and Loewenstein (2013), recomputed from the raw trials. People took a "
        f"gamble on {people['after_high']:.1%} of later trials if its first outcome was high, and "
        f"on {people['after_low']:.1%} if it was low: a gap of "
        f"{found.with_interval('people', 'primacy')}."
    )


def _experiment(found: Findings) -> Iterator[Block]:
    yield (
        "The data are the E-Repeated condition of the Technion Prediction Tournament (Erev et al. "
        "2010). Each of 200 people played 12 of 120 problems for 100 trials, and saw only the "
        "payoff of the button they chose. Risky paid H with chance P_H and otherwise L; safe paid "
        "M. A_H and A_L are the shares of risky choices after a first risky outcome of H and of L."
    )
    yield Notice(found.settings["zero_filled_rows"])
    caption = "Figure 1. The problems. Low P_H is below .15, and high P_H above .85."
    yield Plot("figure_1", figures.problems(found), caption)


def _primacy(found: Findings) -> Iterator[Block]:
    yield (
        f"Shuffling first outcomes within problems gives p = "
        f"{found.measured('people')['permutation_p']:.2g} for the people's gap. The model ric, "
        f"which takes an option's first outcome as its value, has a gap of "
        f"{found.with_interval('ric', 'primacy')}. The model arbitrary, whose values start at some "
        f"Q0 ≥ 0, has {found.with_interval('arbitrary', 'primacy')}."
    )
    caption = (
        f"Figure 2. Risky choices after the first risky outcome, in all and by trial, {_ERRORS}."
    )
    yield Plot("figure_2", figures.outcome_primacy(found), caption)


def _influence(found: Findings) -> Iterator[Block]:
    later = found.tables["influence_curve"].query("outcome > 1")
    simulated = found.rows("simulated_influence", "ric").query("outcome > 1")
    yield (
        f"The gap alone does not show that the first outcome is special. The next {len(later)} "
        f"risky outcomes have gaps of {100 * later['difference'].min():.1f} to "
        f"{100 * later['difference'].max():.1f} points, and in simulated ric they average "
        f"{100 * simulated['difference'].mean():.1f}. A learner that weighs all outcomes equally "
        "also stops sampling after a bad start: fitted to these people, its first gap is "
        f"{found.with_interval('equal-weights', 'primacy')}."
    )
    yield Table(
        pd.DataFrame(
            {
                "Learner": LEARNERS[row.learner],
                "First minus second, points": f"{100 * row.difference:.1f}",
                "95% interval": f"{100 * row.low:.1f} to {100 * row.high:.1f}",
                "Is the first outcome special?": "Yes" if row.special else "No evidence",
            }
            for row in found.tables["first_outcome_tests"].itertuples()
        ),
        "The test of whether the first outcome weighs more than the second, which is not in the "
        "paper. Each fitted model played one simulated experiment.",
    )
    caption = (
        "The influence curve, which is not in the paper: the gap for each risky outcome, in the "
        "blocks that got so far. Bars are 95% intervals; bands hold 95% of simulated experiments."
    )
    yield Plot("influence_curve", figures.influence(found), caption)


def _choice(found: Findings) -> Iterator[Block]:
    people = found.measured("people")
    yield (
        f"People try both buttons first. They switched from trial 1 to 2 in "
        f"{people['first_switch']:.1%} of blocks, even after a high outcome "
        f"({people['safe_after_high']:.1%}), and from trial 3 to 4 in {people['third_switch']:.1%}."
    )
    caption = (
        "Figure 3. The action-selection rule without a model: the third choice, in blocks that "
        "began by trying both options, in 25 bins, ± 1 SE."
    )
    yield Plot("figure_3", figures.choice_rule(found), caption)


def _rare_events(found: Findings) -> Iterator[Block]:
    people = found.measured("people")
    yield (
        f"People gambled more where the high payoff was common than where it was rare, by "
        f"{found.with_interval('people', 'underweighting')}. A rare payoff is rarely the first, so "
        f"primacy alone (Eq. 3) predicts {100 * people['predicted_underweighting']:.1f} of those "
        f"points. On trials 401 to 500, simulated ric keeps a gap of "
        f"{found.with_interval('ric', 'long_run')}."
    )
    caption = f"Figure 4. The risky rate, and Eq. 3: A_H P_H + A_L (1 - P_H), {_ERRORS}."
    yield Plot("figure_4", figures.underweighting(found), caption)
    caption = f"Figure 5. The risky rate by kind of problem and first outcome, {_ERRORS}."
    yield Plot("figure_5", figures.cells(found), caption)
    caption = "Figure 6. The underweighting of rare events on each trial, with 95% bands."
    yield Plot("figure_6", figures.underweighting_by_trial(found), caption)


def _other_payoffs(found: Findings) -> Iterator[Block]:
    gaps = found.tables["safe_payoff_sweep"].query("measure == 'primacy'")
    gaps = 100 * gaps.set_index("shift")["measured"]
    yield (
        f"These are predictions of simulated ric. If forgone payoffs are shown, its gap is "
        f"{found.with_interval('ric', 'forgone')}. As the safe payoff moves, the gap peaks at "
        f"q = {gaps.idxmax():g} with {gaps.max():.1f} points, and its least is {gaps.min():.1f}."
    )
    caption = (
        "Figure 7. Simulated ric with other safe payoffs. Bands hold 95% of simulated experiments, "
        "and circles are the people, ± 1 SE."
    )
    yield Plot("figure_7", figures.safe_payoff_sweep(found), caption)


def _likelihood(found: Findings) -> Iterator[Block]:
    free = found.measured("arbitrary-free")
    yield Notice(
        f"With Q0 free, arbitrary has the better likelihood and the wrong behaviour. It beats ric "
        f"for {free['likelier_than_ric']:.0f} of 200 people ({free['bic_below_ric']:.0f} by BIC), "
        f"but its A_H - A_L is {found.with_interval('arbitrary-free', 'primacy')}. For "
        f"{free['lowest_initial_value']:.0f} people Q0 lies on its lower bound, where it seems to "
        f"stand in for the habit of repeating a choice: people switch on only "
        f"{found.measured('people')['switching']:.1%} of trials."
    )
    caption = "Each model is fitted to each person, and then plays that person's own problems."
    yield Table(tables.likelihood_and_behaviour(found), caption)


def _prediction(found: Findings) -> Iterator[Block]:
    yield (
        "Parameters come from the estimation set alone. Each cell scores 60 problems: P_agree, the "
        "percentage where prediction and data fall on the same side of one half; Pearson's ρ; and "
        "the mean squared difference (MSD) times 1000. Monte Carlo error is about 0.2 in MSD, and "
        "two or three problems in P_agree."
    )
    yield Table(tables.predictions(found), "Table 1. Published scores are quoted from the paper.")


def _every_result(found: Findings) -> Iterator[Block]:
    yield (
        "For the people, an interval is cluster-robust over participants and problems. For a "
        "model, it holds 95% of the simulated experiments. These rows are also in results.csv."
    )
    for learner in ("people", *tables.FITTED, "ric-homogeneous", "arbitrary-homogeneous"):
        yield f"{LEARNERS[learner]}:"
        yield Table(tables.comparison(found.results(learner)))


def _methods(found: Findings) -> Iterator[Block]:
    settings = found.settings
    yield (
        f"A block's rate is its share of risky choices strictly after its first risky choice. "
        f"Rates are averaged within a problem and first outcome, and then over problems. The "
        f"t-tests are the paper's: unpaired, with pooled variance, over those cells. Each person "
        f"was fitted by maximum likelihood from {settings['starts']} starts, with β in [0.001, "
        f"1000], ε in [0.0001, 0.5], η in [0, 1], α in [0, 10] and Q0 in [0, 30] or [-30, 30]. "
        f"Equal weights tries each option once and then values it at the mean of its outcomes. "
        f"Each fitted model repeated the experiment {settings['simulations']} times, and "
        f"{settings['figure_simulations']} times for Figure 6 and for each of the "
        f"{settings['shifts']} points of Figure 7. Homogeneous models minimise the estimation MSD "
        f"by Nelder-Mead, in at most {settings['evaluations']} evaluations with common random "
        f"numbers. Table 1 was simulated with other random numbers, until a predicted rate had a "
        f"standard error of {settings['prediction_standard_error']}."
    )
