"""The published equations, one trial at a time, sharing nothing with the package.

Each function takes one participant's rows and the parameters, and yields the probability of each
scored choice. Choices, states and contexts are whole numbers, a miss is -1, and a reward that was
not shown is NaN.
"""

from collections import defaultdict

import numpy as np
from scipy.special import expit, softmax


def made(rows):
    return [row for row in rows if row.choice >= 0]


def first_or(p, count, rate):
    return p["first_learning_rate"] if count == 0 and "first_learning_rate" in p else rate


def fictitious(rows, p):
    q = np.zeros(2)
    for row in made(rows):
        c, r = row.choice, row.reward
        odds = p["inverse_temperature"] * (q[0] - q[1] - p.get("indifference_point", 0))
        yield expit(-odds if c else odds)
        if not np.isnan(r):
            sign = "positive" if r >= q[c] else "negative"
            rate = p.get("learning_rate") or p[f"{sign}_learning_rate"]
            q[c] += rate * (r - q[c])
            q[1 - c] += rate * (-r - q[1 - c])


def reward_punishment(rows, p):
    q = np.zeros(2)
    for row in made(rows):
        c, r = row.choice, row.reward
        yield softmax(p["inverse_temperature"] * q)[c]
        if not np.isnan(r):
            q[c] += p["reward_learning_rate" if r > 0 else "punishment_learning_rate"] * (r - q[c])


def ewa(rows, p):
    q, n = np.zeros(2), np.zeros(2)
    for row in made(rows):
        c, r = row.choice, row.reward
        yield softmax(p["inverse_temperature"] * q)[c]
        if not np.isnan(r):
            later = p["experience_decay"] * n[c] + 1
            q[c] = first_or(p, n[c], 1) * (p["payoff_decay"] * n[c] * q[c] + r) / later
            n[c] = later


def gain_loss(rows, p):
    values = defaultdict(lambda: np.zeros(2))
    for row in made(rows):
        q, c, r = values[row.context], row.choice, row.reward
        yield expit(p["inverse_temperature"] * (q[c] - q[1 - c]))
        if not np.isnan(r):
            q[c] += p["positive_learning_rate" if r >= q[c] else "negative_learning_rate"] * (
                r - q[c]
            )


def in_context(rows, p, kind):
    values, levels = defaultdict(lambda: np.zeros(2)), defaultdict(float)
    for row in made(rows):
        q, c, r, other = values[row.context], row.choice, row.reward, row.other
        yield softmax(p["inverse_temperature"] * q)[c]
        if np.isnan(r):
            continue
        old = levels[row.context]
        if kind == "range":
            new = old + p["context_learning_rate"] * max(np.nanmax([r, other]) - old, 0)
            own, forgone = np.array([r, other]) / (1 + new)
        else:
            mean = (r + (q[1 - c] if np.isnan(other) else other)) / 2
            new = old + p["context_learning_rate"] * (mean - old)
            own, forgone = np.array([r, other]) - (old if kind == "delayed" else new)
        levels[row.context] = new
        q[c] += p["learning_rate"] * (own - q[c])
        if not np.isnan(other):
            q[1 - c] += p.get("forgone_learning_rate", p["learning_rate"]) * (forgone - q[1 - c])


def go_no_go(rows, p):
    values, cues, lapse = defaultdict(lambda: np.zeros(2)), defaultdict(float), 2 * p["exploration"]
    for row in made(rows):
        q, c, r = values[row.context], row.choice, row.reward
        pull = p.get("go_bias", 0) + p.get("pavlovian_bias", 0) * cues[row.context]
        go = lapse / 2 + (1 - lapse) * expit(q[1] - q[0] + pull)
        yield go if c else 1 - go
        if not np.isnan(r):
            sign = "reward" if r >= 0 else "punishment"
            felt = r * (p.get("outcome_sensitivity") or p[f"{sign}_sensitivity"])
            q[c] += p["learning_rate"] * (felt - q[c])
            cues[row.context] += p["learning_rate"] * (felt - cues[row.context])


def go_by_valence(rows, p):
    values, lapse = defaultdict(lambda: np.full(2, 0.5)), 2 * p["exploration"]
    for row in made(rows):
        q, c, cue = values[row.context], row.choice, row.valence
        odds = p[f"{cue}_sensitivity"] * (q[1] - q[0]) + p[f"{cue}_go_bias"]
        go = lapse / 2 + (1 - lapse) * expit(odds)
        yield go if c else 1 - go
        if not np.isnan(row.reward):
            better = row.reward == (1 if cue == "win" else 0)
            q[c] += p[f"{cue}_learning_rate"] * (better - q[c])


def two_step(rows, p, weight=None):
    q1, q2, n1, n2, last = np.zeros(2), np.zeros((2, 2)), np.zeros(2), np.zeros((2, 2)), -1
    weight, beta = p.get("model_based_weight", weight), p.get("inverse_temperature")
    for row in made(rows):
        c, s, c2, r = row.choice, row.state, row.second, row.reward
        planned = np.array([[0.7, 0.3], [0.3, 0.7]]) @ q2.max(axis=1)
        if beta is None:
            odds = p["model_based_beta"] * planned + p["model_free_beta"] * q1
        else:
            odds = beta * (weight * planned + (1 - weight) * q1)
        yield softmax(odds + p["perseveration"] * (np.arange(2) == last))[c]
        last = c
        if c2 >= 0:
            yield softmax(p["second_inverse_temperature"] * q2[s])[c2]
        if not np.isnan(r):
            early, late = q2[s, c2] - q1[c], r - q2[s, c2]
            second_rate = p.get("second_learning_rate", p["learning_rate"])
            q1[c] += first_or(p, n1[c], p["learning_rate"]) * (
                early + p.get("eligibility", 0) * late
            )
            q2[s, c2] += first_or(p, n2[s, c2], second_rate) * late
            n1[c] += 1
            n2[s, c2] += 1


def prospect(rows, p):
    e, habit, weight = np.zeros(4), np.zeros(4), p.get("value_weight", 1)
    for row in made(rows):
        c, x = row.choice, row.reward / 100
        yield softmax((3 ** p["consistency"] - 1) * (weight * e + (1 - weight) * habit))[c]
        if not np.isnan(x):
            utility = abs(x) ** p["utility_exponent"] * (1 if x >= 0 else -p["loss_aversion"])
            e[c] += p["learning_rate"] * (utility - e[c])
            habit *= p.get("perseverance_decay", 0)
            habit[c] += p.get("gain_perseverance" if x >= 0 else "loss_perseverance", 0)


def orl(rows, p):
    e, f, habit = np.zeros((3, 4))
    for row in made(rows):
        c, x = row.choice, row.reward / 100
        yield softmax(e + p["frequency_weight"] * f + p["perseverance_weight"] * habit)[c]
        if not np.isnan(x):
            rates = p["reward_learning_rate"], p["punishment_learning_rate"]
            own, others = rates if x >= 0 else rates[::-1]
            e[c] += own * (x - e[c])
            for deck in range(4):
                if deck == c:
                    f[deck] += own * (np.sign(x) - f[deck])
                else:
                    f[deck] += others * (-np.sign(x) / 3 - f[deck])
        habit[c] = 1
        habit /= 3 ** p["perseverance_fading"]


def kalman(rows, p):
    """As published, with a noise of standard deviation 4."""
    m, v = np.full(4, p["initial_value"]), np.full(4, (4 * p["initial_sd"]) ** 2)
    for row in rows:
        c = row.choice
        if c >= 0:
            yield softmax(p["inverse_temperature"] * m)[c]
        if not np.isnan(row.reward):
            gain = v[c] / (v[c] + 16)
            m[c] += gain * (row.reward - m[c])
            v[c] *= 1 - gain
        m = p["decay"] * m + (1 - p["decay"]) * p["decay_centre"]
        v = p["decay"] ** 2 * v + (4 * p["drift_sd"]) ** 2
