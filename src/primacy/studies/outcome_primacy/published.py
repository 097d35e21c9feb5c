"""Values quoted from Shteingart, Neiman and Loewenstein (2013), by learner and measure."""

# Those of instance-based learning, which is not in the paper, are from Lejarraga et al. (2012).
BASELINES: dict[str, dict[str, float]] = {
    "instance-based": {"decay": 5, "noise": 1.5, "initial_value": 30},
    "explorative-sampler": {
        "diminishing_sensitivity": 0.1,
        "regression": 0.3,
        "exploration": 0.12,
        "largest_sample": 8,
        "horizon_exponent": 0.55,
    },
    "basic-rl": {"learning_rate": 0.15, "sensitivity": 1},
    "normalized-rl": {"learning_rate": 0.15, "sensitivity": 1.1},
    "normalized-rl-inertia": {"learning_rate": 0.14, "sensitivity": 1.05, "inertia": 0.32},
}

_SHARED = {"learning_rate": 0.4, "inverse_temperature": 52, "exploration": 0.2}
HOMOGENEOUS: dict[str, dict[str, float]] = {
    "arbitrary": _SHARED | {"initial_value": 1},
    "ric": _SHARED,
}

SCORES = [
    f"{name}_{score}"
    for name in ("estimation", "competition")
    for score in ("agreement", "correlation", "msd")
]
_TABLE_1 = {
    "basic-rl": (56, 0.67, 22.4, 66, 0.51, 26.3),
    "normalized-rl": (76, 0.83, 9.2, 84, 0.84, 8.7),
    "normalized-rl-inertia": (75, 0.86, 8.0, 86, 0.85, 8.4),
    "two-stage-sampler": (80, 0.90, 6.5, 83, 0.87, 8.4),
    "act-r": (77, 0.88, 9.4, 87, 0.89, 7.5),
    "explorative-sampler": (82, 0.88, 7.5, 86, 0.89, 6.6),
    "arbitrary-published": (80, 0.92, 7.2, 87, 0.90, 7.0),
    "ric-heterogeneous": (78, 0.93, 5.2, 88, 0.89, 6.4),
    "ric-published": (77, 0.91, 5.8, 88, 0.90, 6.4),
}

_PEOPLE = {
    "problems": 88,
    "after_low": 0.31,
    "after_high": 0.47,
    "after_low_sem": 0.03,
    "after_high_sem": 0.03,
    "primacy": 0.16,
    "primacy_t": 4.96,
    "primacy_df": 174,
    "primacy_t_low": 0.097,
    "primacy_t_high": 0.225,
    "hedges_g": 0.84,
    "trials_apart": 99,
    "second_after_low": 0.14,
    "second_after_high": 0.21,
    "second_t": 2.03,
    "second_df": 186,
    "last_t": 3.397,
    "last_df": 206,
    "first_switch_count": 2006,
    "third_switch_count": 1017,
    "risky_by_trial_2": 0.923,
    "safe_after_high_count": 516,
    "safe_after_high_total": 645,
    "safe_after_low_count": 492,
    "safe_after_low_total": 569,
    "rate_rare": 0.27,
    "rate_common": 0.50,
    "underweighting_t": 9.1,
    "predicted_underweighting": 0.14,
    "explained": 0.60,
    "anova_first_outcome": 36.13,
    "anova_p_high": 2.08,
    "anova_interaction": 1.28,
    "anova_df": 149,
}

_RIC = {
    "after_low": 0.32,
    "after_high": 0.47,
    "primacy_t": 6.02,
    "last_t": 4.34,
    "first_switch": 0.83,
    "rate_rare": 0.29,
    "rate_common": 0.51,
    "underweighting": 0.22,
    "underweighting_t": 11.8,
    "predicted_underweighting": 0.12,
    "anova_first_outcome": 45.56,
    "anova_p_high": 9.31,
    "after_low_against": 0.42,
    "after_high_against": 0.06,
    "first_switch_against": -0.89,
    "rate_rare_against": 0.86,
    "rate_common_against": 0.46,
    "forgone": 0.05,
    "forgone_t": 3.3,
    "inverse_temperature_mean": 370,
    "inverse_temperature_std": 470,
    "inverse_temperature_median": 22,
    "exploration_mean": 0.16,
    "exploration_std": 0.1,
    "exploration_median": 0.17,
    "learning_rate_mean": 0.5,
    "learning_rate_std": 0.5,
    "learning_rate_median": 0.5,
}

_ARBITRARY = {
    "after_low": 0.40,
    "after_high": 0.40,
    "primacy_t": 0.12,
    "curves_meet": 13,
    "rate_rare": 0.30,
    "rate_common": 0.52,
    "underweighting": 0.22,
    "underweighting_t": 13.8,
    "predicted_underweighting": 0,
    "anova_first_outcome": 0.2,
    "anova_p_high": 136.74,
}

PUBLISHED: dict[str, dict[str, float]] = {
    "people": _PEOPLE,
    "ric": _RIC,
    "arbitrary": _ARBITRARY,
    **{f"{name}-homogeneous": values for name, values in HOMOGENEOUS.items()},
    **{name: dict(zip(SCORES, row, strict=True)) for name, row in _TABLE_1.items()},
}
