from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from clarity_kit import InputError, fit_ordered_beta
from clarity_kit.ratings.design import build_design
from clarity_kit.ratings.formula import RandomTerm, parse_formula

PIECES = [*"abg+-*:/^()|~012 .`{}'", "||", "+(1|g)", "factor(a)", "log(", "`a b`", "é"]


def test_columns_have_the_names_and_order_that_r_gives(frame, answers):
    for terms, columns in answers["columns"].items():
        assert (
            list(build_design(parse_formula(f"y ~ {terms}"), frame).fixed.coding.columns) == columns
        )


def test_random_terms():
    formula = parse_formula("y ~ (0 + a || g) + a + (a | g / `h 2`)")
    assert formula.fixed == ((), ("a",))
    assert formula.random == (
        RandomTerm((("a",),), ("g",), correlated=False),
        RandomTerm(((), ("a",)), ("g",), correlated=True),
        RandomTerm(((), ("a",)), ("g", "h 2"), correlated=True),
    )
    assert formula.labels == {"g", "h 2"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y ~ log(x)", r"calls log\(\)"),
        ("y ~ a + (1 | print(g))", r"calls print\(\)"),
        ("y ~ {x + 1}", "has '{'"),
        ("y ~ x; z", "has ';'"),
        ("y ~ .", r"has '\.'"),
        ("y ~ 2 * x", "has '2'"),
        ("y ~ a b", "does not expect 'b'"),
        ("Overall quality (0-100) ~ a", "put the whole name in `backticks`"),
        ("y ~ factor(x) + (x | g)", "both with and without factor"),
        ("y ~ a | g", r"has a \|"),
        ("y ~ a * (1 | g)", r"has a \|"),
        ("y ~ (a", "out of place"),
        ("y ~ 1:a", "0 or 1 in an interaction"),
        ("y ~ (0 + a)", "in brackets"),
        ("y ~ 0", "no terms"),
        ("y ~ a * b - a:c", "names 'c'"),
        ("y ~ y", "among the predictors"),
        ("a + b", "needs one column"),
        ("y ~ " + "*".join("abcdefghijklmnopqrstuvw"), "more than 1000 terms"),
        ("y ~ " + "a + " * 300 + "a", "more than 1000 characters"),
    ],
)
def test_anything_beyond_the_grammar_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_formula(text)


def test_a_number_that_also_names_groups_stays_a_number_as_in_r(frame):
    frame = frame.assign(rate=16 * 2 ** frame.Team.factorize()[0])
    fit = fit_ordered_beta("y ~ rate + (1 | listener:rate)", frame)
    copied = fit_ordered_beta("y ~ rate + (1 | listener:Team)", frame)
    assert list(fit.coefficients.index) == ["(Intercept)", "rate"]
    assert_allclose(fit.predict(frame), copied.predict(frame), atol=1e-6)
    assert parse_formula("y ~ factor(rate) + (1 | g:rate)").labels == {"rate", "g"}


def test_code_in_backticks_is_only_a_name(frame):
    formula = parse_formula("y ~ `1 / 0`")
    design = build_design(formula, frame.rename(columns={"x": "1 / 0"}))
    assert list(design.fixed.coding.columns) == ["(Intercept)", "1 / 0"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=12))
def test_any_text_is_refused_or_survives_being_rewritten(right):
    formula = None
    with suppress(InputError):
        formula = parse_formula(f"y ~ {right}")
    if formula:
        again = parse_formula(formula.rewritten({"y": ["z"]}))
        assert [set(term) for term in again.fixed] == [set(term) for term in formula.fixed]
        assert len(again.random) == len(formula.random)


def test_rewriting_drops_and_expands_columns():
    formula = parse_formula("y ~ a * b + (1 + b | g) + (1 | g:b)")
    assert formula.rewritten({"b": []}) == "y ~ a + (1 | g)"
    assert formula.rewritten({"a": ["p", "q"], "g": []}) == "y ~ p + q + b + p:b + q:b"
