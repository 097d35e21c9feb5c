"""The words for each learner and measure, in the order of `results.csv`."""

LEARNERS = {
    "people": "People",
    "ric": "ric",
    "arbitrary": "arbitrary, Q0 ≥ 0",
    "arbitrary-free": "arbitrary, Q0 free",
    "power-law": "power-law",
    "equal-weights": "Equal weights",
    "basic-rl": "Basic RL",
    "normalized-rl": "Normalized RL",
    "normalized-rl-inertia": "Normalized RL with inertia (approximate)",
    "two-stage-sampler": "Two-stage sampler (quoted)",
    "act-r": "ACT-R (quoted)",
    "explorative-sampler": "Explorative sampler with recency",
    "arbitrary-published": "Homogeneous arbitrary, published parameters",
    "arbitrary-homogeneous": "Homogeneous arbitrary, our fit",
    "ric-heterogeneous": "Heterogeneous ric",
    "ric-published": "Homogeneous ric, published parameters",
    "ric-homogeneous": "Homogeneous ric, our fit",
    "instance-based": "Instance-based learning (not in the paper)",
    "sampling-noise": "Sampling noise alone",
}

_PRIMACY = {
    "problems": "problems with both cells",
    "after_low": "A_L",
    "after_high": "A_H",
    "after_low_sem": "A_L, standard error over cells",
    "after_high_sem": "A_H, standard error over cells",
    "primacy": "A_H - A_L",
    "primacy_t": "A_H - A_L, t",
    "primacy_df": "A_H - A_L, degrees of freedom",
    "primacy_t_low": "A_H - A_L, lower end of the t interval",
    "primacy_t_high": "A_H - A_L, upper end of the t interval",
    "permutation_p": "A_H - A_L, permutation p",
    "hedges_g": "Hedges' g, all cells",
    "hedges_g_paired": "Hedges' g, problems with both cells",
    "trials_apart": "trials on which the curves differ (p < .05), all cells",
    "trials_apart_paired": "trials on which the curves differ (p < .05), problems with both cells",
    "curves_meet": "first trial after 2 on which the curves do not differ (101 if none)",
}
_ON_A_TRIAL = {
    f"{name}_{measure}": f"trial {trial}, {words}"
    for name, trial in (("second", 2), ("last", 100))
    for measure, words in {
        "after_low": "risky after a low first outcome",
        "after_high": "risky after a high first outcome",
        "primacy": "after high minus after low",
        "t": "t",
        "df": "degrees of freedom",
    }.items()
}
_OPENINGS = {
    event + suffix: f"{words}, {part}"
    for event, words in {
        "risky_by_trial_2": "first risky choice by trial 2",
        "first_switch": "switch from trial 1 to 2",
        "safe_after_high": "risky then safe, after a high outcome",
        "safe_after_low": "risky then safe, after a low outcome",
        "second_switch": "switch from trial 2 to 3",
        "third_switch": "switch from trial 3 to 4",
    }.items()
    for suffix, part in {
        "": "share",
        "_count": "blocks",
        "_total": "out of",
        "_p": "exact p",
    }.items()
} | {"switching": "switch on any trial, share"}
_RARE_EVENTS = {
    "rare_problems": "low-P_H problems",
    "common_problems": "high-P_H problems",
    "rate_rare": "risky rate, low P_H",
    "rate_common": "risky rate, high P_H",
    "underweighting": "high minus low P_H",
    "underweighting_t": "high minus low P_H, t",
    "long_run": "high minus low P_H, trials 401 to 500",
    "predicted_rare": "Eq. 3, low P_H",
    "predicted_common": "Eq. 3, high P_H",
    "predicted_underweighting": "Eq. 3, high minus low P_H",
    "explained": "Eq. 3, share of the effect explained",
    "rare_after_low": "A_L, low P_H",
    "rare_after_high": "A_H, low P_H",
    "common_after_low": "A_L, high P_H",
    "common_after_high": "A_H, high P_H",
    "anova_first_outcome": "ANOVA F, first outcome",
    "anova_p_high": "ANOVA F, P_H",
    "anova_interaction": "ANOVA F, interaction",
    "anova_df": "ANOVA, error degrees of freedom",
}
_AGAINST_PEOPLE = {
    "after_low_against": "against the people, t for A_L",
    "after_high_against": "against the people, t for A_H",
    "first_switch_against": "against the people, t for the first switch",
    "rate_rare_against": "against the people, t for low P_H",
    "rate_common_against": "against the people, t for high P_H",
    "forgone": "A_H - A_L with forgone payoffs",
    "forgone_t": "A_H - A_L with forgone payoffs, t for the people's excess",
}
_SYMBOLS = {"inverse_temperature": "β", "exploration": "ε", "learning_rate": "η"}
_FITS = {
    "negative_log_likelihood": "total negative log-likelihood",
    "likelier_than_ric": "people for whom it beats ric by likelihood",
    "bic_below_ric": "people for whom it beats ric by BIC",
    "lowest_initial_value": "people whose Q0 is at the lower bound",
    **_SYMBOLS,
    "initial_value": "Q0",
    **{
        f"{name}_{summary}": f"{symbol} in the estimation set, {words}"
        for name, symbol in _SYMBOLS.items()
        for summary, words in {"mean": "mean", "std": "SD", "median": "median"}.items()
    },
}
_SCORES = {
    f"{name}_{score}": f"{name} {words}"
    for name in ("estimation", "competition")
    for score, words in {
        "agreement": "P_agree (%)",
        "correlation": "ρ",
        "msd": "MSD × 1000",
    }.items()
} | {"estimation_msd_everywhere": "estimation MSD × 1000 if everyone plays every problem"}

MEASURES = _PRIMACY | _ON_A_TRIAL | _OPENINGS | _RARE_EVENTS | _AGAINST_PEOPLE | _FITS | _SCORES
