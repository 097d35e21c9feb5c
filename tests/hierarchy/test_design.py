"""Formulas, the columns that they name, and the matrices that follow."""

import formulaic
import numpy as np
import pandas as pd
import pytest

from primacy import choice
from primacy.choice.hierarchy.design import Design, designs_for
from primacy.errors import InputError

PEOPLE = 24


def table(**columns):
    """Two visits of two trials each. `columns` hold a value for each person."""
    person = np.arange(PEOPLE)
    own = {
        "group": np.where(person < 9, "patient", "control"),
        "site": np.array(["north", "south", "west"])[person % 3],
        "age": 20 + (person * 7) % 31 + 0.5,
    }
    people = pd.DataFrame({"participant": [f"p{each}" for each in person]} | own | columns)
    visits = pd.DataFrame({"block": [1, 1, 2, 2], "drug": ["placebo"] * 2 + ["levodopa"] * 2})
    return people.merge(visits.assign(choice=[0, 1, 1, 0], reward=[1, 0, 1, 1]), how="cross")


def design(*effects, frame=None, **columns):
    frame = table(**columns) if frame is None else frame
    return Design.of(choice.Trials(frame), ["a", "b", "c"], effects)


@pytest.mark.parametrize(
    "formula",
    ["group", "site + age", "group * drug", "site * drug * age", "site/drug", "group:age"],
)
def test_contrasts_give_the_coefficients_of_an_ordinary_regression(formula):
    found = design(f"a ~ {formula}", frame=table().drop(index=[0, 1]))
    terms, cells = found.terms["a"], found.cells
    if "age" in cells:
        cells = cells.assign(age=cells["age"] - cells.groupby("participant")["age"].mean().mean())
    plain = formulaic.model_matrix(formula, cells.astype({n: object for n in cells if n != "age"}))
    coefficients = np.random.default_rng(0).normal(size=terms.fixed.shape[1])
    expected = np.linalg.lstsq(plain, terms.fixed @ coefficients, rcond=None)[0]
    assert terms.reported == tuple(plain.columns[1:])
    np.testing.assert_allclose(terms.contrasts @ coefficients, expected[1:], atol=1e-9)


@pytest.mark.parametrize("formula", ["group * drug", "site:drug", "drug:dose", "dose * age"])
def test_within_a_person_the_fixed_columns_lie_in_the_span_of_the_random(formula):
    frame = table()
    frame["dose"] = np.random.default_rng(1).normal(size=len(frame))
    found = design(f"a ~ {formula}", "b ~ site", frame=frame)
    for terms in found.terms.values():
        for person in range(PEOPLE):
            fixed, random = (
                x[found.participant_of_cell == person] for x in (terms.fixed, terms.random)
            )
            np.testing.assert_allclose(random @ np.linalg.pinv(random) @ fixed, fixed, atol=1e-9)


def test_a_term_within_people_has_a_spread_and_one_between_them_has_none():
    found = design("a ~ group * drug")
    terms = found.terms["a"]
    assert terms.random_names == ("Intercept", "drug")
    np.testing.assert_allclose(terms.random[:2], [[1, -(0.5**0.5)], [1, 0.5**0.5]])
    np.testing.assert_allclose(terms.fixed[:, 1:].mean(axis=0), 0, atol=1e-12)
    rows = found.cells.take(found.cell_of_row)
    assert rows["drug"].tolist() == table()["drug"].tolist()
    assert rows["participant"].tolist() == table()["participant"].tolist()


def test_every_difference_between_levels_has_the_same_prior_whatever_the_baseline():
    usual, other = (design(f"a ~ {f}").terms["a"] for f in ("site", "C(site, Treatment('west'))"))
    np.testing.assert_allclose(usual.contrasts @ usual.contrasts.T, [[1, 0.5], [0.5, 1]])
    np.testing.assert_array_equal(usual.fixed, other.fixed)
    assert other.reported == ("site[T.north]", "site[T.south]")


def test_other_parameters_are_adjusted_unless_they_opt_out():
    a, b, c = design("a ~ group", "b ~ age + drug", "c ~ 1").terms.values()
    assert a.reported == ("group[T.patient]",)
    assert a.fixed.shape[1] == b.fixed.shape[1] == 4
    assert a.random_names == b.random_names == ("Intercept", "drug")
    np.testing.assert_allclose(a.fixed[:, :2].T @ a.fixed[:, 2:], 0, atol=1e-9)
    np.testing.assert_allclose(a.contrasts, [[0, 1, 0, 0]], atol=1e-12)
    assert (c.fixed.shape[1], c.random.shape[1], c.reported) == (1, 1, ())
    unnamed = design("a ~ group").terms["b"]
    assert (unnamed.fixed.shape[1], unnamed.reported) == (2, ())


def test_the_typical_row_averages_over_the_other_variables():
    found = design("a ~ group + age", "b ~ site")
    patient, control = (found.typical("a", {"group": each}) for each in ("patient", "control"))
    np.testing.assert_allclose(patient - control, found.terms["a"].contrasts[0], atol=1e-12)
    np.testing.assert_allclose((9 * patient + 15 * control) / 24, np.eye(5)[0], atol=1e-12)


@pytest.mark.parametrize(
    "written",
    [
        "C(group, Treatment('patient'))",
        'C(Group, contr.treatment(base="Patient"))',
        "C(`group`, Treatment(reference=patient))",
    ],
)
def test_a_baseline_is_chosen(written):
    assert design(f"a ~ {written}").terms["a"].reported == ("group[T.control]",)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_a_number_only_scales_its_effects(unit):
    x, y = np.random.default_rng(0).normal(5, 1, (2, PEOPLE))
    plain, scaled = (design("a ~ x * y", x=x * u, y=y * u).terms["a"] for u in (1, unit))
    np.testing.assert_allclose(scaled.fixed, plain.fixed, atol=1e-9)
    restored = scaled.contrasts * [[unit], [unit], [unit**2]]
    np.testing.assert_allclose(restored, plain.contrasts, atol=1e-9)


def test_a_design_says_how_its_variables_vary():
    assert design("a ~ group * drug + x", frame=table(x=[1, 3] * 12)[2:]).describe() == (
        "group, between people (control: n = 15, patient: n = 9); drug, within 23 of 24 people "
        "(levodopa: n = 24, placebo: n = 23); x, between people (mean 2, SD 1)"
    )


def test_effects_add_up_and_may_name_several_parameters():
    terms = design("* ~ group", "a + b ~ age").terms
    assert [each.formula for each in terms.values()] == ["group + age", "group + age", "group"]


def test_untidy_columns_give_the_design_of_tidy_ones():
    frame = table()
    untidy = frame.assign(age=frame["age"].astype(str).str.replace(".", ","))
    untidy.loc[:3, "group"], untidy.loc[40:41, "group"] = " Patient", "control\u00a0"
    found, expected = (design("a ~ group * age", frame=f).terms["a"] for f in (untidy, frame))
    assert found.reported == expected.reported
    np.testing.assert_allclose(found.contrasts, expected.contrasts)


def test_levels_sort_alphabetically_and_codes_are_levels():
    assert design("a ~ x", x=["Well", "ill"] * 12).terms["a"].reported == ("x[T.Well]",)
    assert design("a ~ x", x=["none", "some"] * 12).terms["a"].reported == ("x[T.some]",)
    assert design("a ~ x", x=[True, False] * 12).terms["a"].reported == ("x[T.True]",)
    assert design("a ~ x", x=[2, 10, 3] * 8).terms["a"].reported == ("x",)
    for formula, name in ("C(x)", "x"), ("group", "group"):
        found = design(f"a ~ {formula}", **{name: [2.0, 10, 3] * 8})
        assert found.terms["a"].reported == (f"{name}[T.3]", f"{name}[T.10]")


def test_columns_of_a_file_reach_the_design(tmp_path):
    frame = table().rename(columns={"block": "visit"})
    frame.drop(columns="age").to_csv(tmp_path / "trials.csv", index=False)
    people = frame[["participant", "age"]].drop_duplicates()
    people.to_csv(tmp_path / "people.csv", index=False, sep=";", decimal=",")
    settings = {"participants": tmp_path / "people.csv", "block": "visit", "condition": "drug"}
    trials = choice.read_trials(tmp_path / "trials.csv", **settings)
    found = Design.of(trials, ["a", "b"], ["a ~ group + age + condition", "b ~ visit"])
    assert found.terms["a"].reported == ("group[T.patient]", "age", "condition[T.placebo]")
    assert found.terms["b"].reported == ("visit[T.2]",)
    assert found.terms["b"].random_names == ("Intercept", "condition")
    assert found.variables["age"].mean == pytest.approx(people["age"].mean())


@pytest.mark.parametrize(
    "name", ["BDI-II", "Alter (Jahre)", "total score", "größe", "q.1", "2back"]
)
def test_a_name_needs_no_backticks(name):
    terms = design(f"a ~ group*{name} + age", **{name: np.arange(24) % 7}).terms["a"]
    assert terms.reported == ("group[T.patient]", name, "age", f"group[T.patient]:{name}")


def test_case_is_kept_when_asked_for():
    trials = choice.read_trials(table(x=["AA", "Aa", "aa"] * 8), keep_case=True)
    assert Design.of(trials, ["a"], "a ~ x").terms["a"].reported == ("x[T.Aa]", "x[T.aa]")


def test_names_levels_and_formulas_are_never_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    found = design(f"a ~ `{code}` * C(`{code}`)", **{code: [code, "{1/0}"] * 12})
    assert found.terms["a"].reported == (f"{code}[T.{{1/0}}]",)
    for formula in code, f"{{{code}}}", f"C({code})", f"C(group, Treatment({code}))", f"I({code})":
        with pytest.raises(InputError, match="Cannot read"):
            design(f"a ~ {formula}")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("effect", "columns", "message"),
    [
        ("a ~ grup", {}, "Unknown column 'grup'. Did you mean group"),
        ("rate ~ group", {}, "Unknown parameter 'rate'"),
        ("group", {}, "PARAMETER ~ FORMULA"),
        ("a ~ reward", {}, "reward cannot be a term"),
        ("a ~ age^2", {}, "add a column"),
        ("a ~ log(age)", {}, "add a column"),
        ("a ~ 0 + group", {}, "always included"),
        ("a ~ group - 1", {}, "always included"),
        ("a ~ group + (1 + drug | participant)", {}, "Leave the part with"),
        ("a ~ group age", {}, "Cannot read"),
        ("a ~ group +", {}, "Cannot read"),
        ("a ~ (group", {}, "Cannot read"),
        ("a ~ C(group, Treatment('well'))", {}, "Unknown level of group 'well'"),
        (
            "a ~ x",
            {"x": ["odd"] + ["usual"] * 23},
            r"only one participant \(p0\) for whom x is odd",
        ),
        ("a ~ x", {"x": [1] + [0] * 23}, "only one participant"),
        ("a ~ x * group", {"x": ["u"] * 12 + ["v"] * 12}, "no participant for whom x is v and"),
        ("a ~ x", {"x": ["same"] * 24}, "x is same for everyone"),
        ("a ~ x + group", {"x": [1] * 9 + [0] * 15}, r"group\[T.patient\] follows from x"),
        ("a ~ x + y", {"x": range(24), "y": np.arange(24) * 12 + [0, 1] * 12}, "collinear"),
        ("a ~ x", {"x": [np.nan, *range(23)]}, r"x is missing for 1 of 24 participants \(p0\)"),
        ("a ~ x", {"x": ["u", "v", "n/a"] * 8}, "missing for 8"),
        ("a ~ x", {"x": [-999, *range(23)]}, "-999 for p0"),
        ("a ~ group", {"group": [99, 99, *[1, 2] * 11]}, "--where 'participant!=p0,p1'"),
        ("a ~ x", {"x": ["unknown", *map(str, range(23))]}, "'unknown' is not plainly one"),
        ("a ~ x", {"x": ["1,250", *map(str, range(23))]}, "'1,250' is not plainly one"),
        ("a ~ C(age)", {}, "24 levels .* the limit is 20"),
        ("a ~ C(x) * site * drug", {"x": [*range(12)] * 2}, "71 coefficients .* limit is 40"),
        ("a ~ C(x) * age", {"x": [*range(12)] * 2}, "too many for 24 participants"),
    ],
)
def test_bad_designs_are_refused(effect, columns, message):
    with pytest.raises(InputError, match=message):
        design(effect, **columns)


def test_too_few_people_and_too_many_cells_are_refused():
    with pytest.raises(InputError, match="at least 5 participants, and there are 4"):
        design(frame=table()[:16])
    with pytest.raises(InputError, match="40 combinations of trial, and the limit is 32"):
        design("a ~ trial", frame=pd.concat([table().assign(block=1)] * 10))


def test_an_effect_applies_to_the_models_that_have_its_parameter():
    trials, models = choice.Trials(table()), [choice.get_model(m) for m in ("ric", "win-stay")]
    first, second = designs_for(trials, models, "learning_rate ~ group")
    assert first.terms["learning_rate"].reported == ("group[T.patient]",)
    assert {(t.reported, t.fixed.shape[1]) for t in second.terms.values()} == {((), 2)}
    with pytest.raises(InputError, match="Unknown parameter 'learning_rate'"):
        designs_for(trials, models[1:], "learning_rate ~ group")
    with pytest.raises(InputError, match="learning_rate is fixed in ric"):
        designs_for(trials, [models[0].fix(learning_rate=0.3)], "learning_rate ~ group")
