"""lme4-style formulas, read as data.

Column names are swapped for placeholders, and anything else outside the grammar is refused, before
formulaic expands the operators. No part of a formula is evaluated, in Python or in R.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, TypeAlias

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser

from clarity_kit.core.errors import InputError

MAX_CHARACTERS = 1000
MAX_TERMS = 1000

Term: TypeAlias = tuple[str, ...]
"""The columns that interact in one term. The intercept has none."""

_PLAIN_NAME = r"[^\W\d][\w.]*"
_NAME = rf"`[^`]+`|{_PLAIN_NAME}"
_TOKEN = re.compile(
    rf"factor\s*\(\s*(?P<label>{_NAME})\s*\)|(?P<name>{_NAME})(?P<call>\s*\()?"
    r"|(?P<symbol>(?<=\^)\s*[2-9]|[01](?![\w.])|[-+*:/^()|~])|(?P<other>\S)"
)
_RANDOM_TERM = re.compile(r"(?:^|\+)\(((?:[^()|]|\([^()|]*\))+)(\|\|?)([v\d:/]+)\)(?=[-+]|$)")
_MISPLACED = re.compile(r"[\d)][\dv(]|[-+*:/^][-+*:/^]|\^[^2-9]")
_GRAMMAR = (
    "Write it as: response ~ a * b + (1 | group), with column names (in `backticks` if they have "
    "spaces), 0, 1, + - * : / ^, brackets, factor(column), (terms | group) and (terms || group)."
)


@dataclass(frozen=True)
class RandomTerm:
    """`(terms | group)`, or `(terms || group)` if the effects are not correlated."""

    terms: tuple[Term, ...]
    group: Term
    correlated: bool


@dataclass(frozen=True)
class Formula:
    """A parsed formula, with its terms in R's order."""

    text: str
    response: str
    fixed: tuple[Term, ...]
    random: tuple[RandomTerm, ...]
    labels: frozenset[str]
    """The columns that hold labels even if they look like numbers: those in `factor(...)`, and
    those that only name groups."""

    @property
    def predictors(self) -> list[str]:
        """Every column on the right-hand side, once."""
        terms = [*self.fixed, *(t for part in self.random for t in (*part.terms, part.group))]
        return variables_of(terms)

    def rewritten(self, replacements: Mapping[str, Sequence[str]]) -> str:
        """Return the text with some columns each replaced by any number of others.

        A column that is replaced by none takes with it every term that it is part of.
        """
        if not set(replacements) & {self.response, *self.predictors}:
            return self.text

        def replace(terms: Sequence[Term]) -> list[Term]:
            choices = ([replacements.get(name, [name]) for name in term] for term in terms)
            return [term for choice in choices for term in product(*choice)]

        parts = [_sum_text(replace(self.fixed))] + [
            f"({_sum_text(terms)} {'|' if part.correlated else '||'} {_term_text(group)})"
            for part in self.random
            for group in replace([part.group])
            if (terms := replace(part.terms))
        ]
        return f"{_term_text(replace([(self.response,)])[0])} ~ {' + '.join(parts)}"


def quoted(name: str) -> str:
    """Return a column's name as a formula must have it."""
    return name if re.fullmatch(_PLAIN_NAME, name) else f"`{name}`"


def _term_text(term: Term) -> str:
    return ":".join(map(quoted, term))


def _sum_text(terms: list[Term]) -> str:
    texts = [_term_text(term) for term in terms if term]
    return " + ".join(texts if () in terms else ["0", *texts]) or "1"


def variables_of(terms: Sequence[Term]) -> list[str]:
    """Return the columns that the terms use, in order of appearance."""
    return list(dict.fromkeys(name for term in terms for name in term))


def parse_formula(text: str) -> Formula:
    """Parse a formula such as ``quality ~ system * severity + (1 | listener)``.

    Raises
    ------
    InputError
        If it uses anything beyond the documented terms.
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The formula has more than {MAX_CHARACTERS} characters. Shorten it.")
    try:
        return _parse(text)
    except _SyntaxError as error:
        raise InputError(f"The formula {text!r} {error}. {_GRAMMAR}") from None


class _SyntaxError(Exception):
    """What is wrong, as the rest of a sentence that starts with the formula."""


def _parse(text: str) -> Formula:
    masked, names, factors = _mask_names(text)
    response, _, right = masked.partition("~")
    if response not in names or not right or "~" in right:
        raise _SyntaxError("needs one column, then ~, then the predictors")
    random = tuple(
        RandomTerm(_expand(terms, names), group, correlated=bar == "|")
        for terms, bar, groups in _RANDOM_TERM.findall(right)
        for group in _expand(groups, names)
        if group
    )
    if "|" in (fixed := _RANDOM_TERM.sub("", right)) or ("|" in right and not random):
        raise _SyntaxError("has a | that is not in a term of the form + (terms | group)")
    effects = " ".join([fixed, *(terms for terms, *_ in _RANDOM_TERM.findall(right))])
    labels = _labels(names, factors, in_effects=set(re.findall(r"v\d+", effects)))
    formula = Formula(
        text, names[response], _expand(fixed, names), random, labels - {names[response]}
    )
    if formula.response in formula.predictors:
        raise _SyntaxError("has its response among the predictors")
    for name in set(names.values()) - {formula.response, *formula.predictors}:
        raise _SyntaxError(f"names {name!r} but leaves it in no term")
    return formula


def _labels(names: dict[str, str], factors: set[str], *, in_effects: set[str]) -> frozenset[str]:
    """As in R, a number that names groups is still a number where it has an effect of its own."""
    plain = {names[mask] for mask in in_effects - factors}
    for name in plain & {names[mask] for mask in in_effects & factors}:
        raise _SyntaxError(f"has {name!r} both with and without factor(), so use one throughout")
    return frozenset(names.values()) - plain


def _mask_names(text: str) -> tuple[str, dict[str, str], set[str]]:
    """Return the formula with placeholders and no spaces, their names, and those for factor()."""
    placeholders: dict[tuple[str, bool], str] = {}
    pieces = [""]
    for token in _TOKEN.finditer(text):
        piece = token[0].strip()
        if name := (token["label"] or token["name"] or "").strip("`"):
            piece = placeholders.setdefault((name, bool(token["label"])), f"v{len(placeholders)}")
        _check_token(token, pieces[-1][-1:] + piece[0])
        pieces.append(piece)
    names = {mask: name for (name, _), mask in placeholders.items()}
    return "".join(pieces), names, {mask for key, mask in placeholders.items() if key[1]}


def _check_token(token: re.Match[str], junction: str) -> None:
    """`junction` is the last masked character before the token, and the first of the token's."""
    place = f"at character {token.start() + 1}"
    if token["other"]:
        raise _SyntaxError(f"has {token['other']!r} {place}")
    if _MISPLACED.fullmatch(junction):
        hint = ", so add an operator or put the whole name in `backticks`" if token["name"] else ""
        raise _SyntaxError(f"does not expect {token['name'] or token[0]!r} {place}{hint}")
    if token["call"]:
        raise _SyntaxError(f"calls {token['name']}(), so compute that as a column first")


def _expand(masked: str, names: dict[str, str]) -> tuple[Term, ...]:
    """Expand the operators. As in R, low orders come first, and names in order of appearance."""
    _check_intercepts(masked)
    parser = DefaultFormulaParser()
    try:
        if _most_terms(parser.get_ast(masked)) > MAX_TERMS:
            raise _SyntaxError(f"expands to more than {MAX_TERMS} terms")
        expanded = [
            {factor.expr for factor in term.factors} for term in parser.get_terms(masked).root
        ]
    except (FormulaicError, RecursionError, TypeError, ValueError):
        raise _SyntaxError("has an operator or a bracket out of place") from None
    order = dict.fromkeys(names[mask] for mask in re.findall(r"v\d+", masked))
    terms = [tuple(name for name in order if name in map(names.get, masks)) for masks in expanded]
    if not terms:
        raise _SyntaxError("has a part with no terms, not even an intercept")
    return tuple(sorted(dict.fromkeys(terms), key=len))


def _check_intercepts(masked: str) -> None:
    """Anywhere but in the outermost sum, formulaic and R read 0 and 1 differently."""
    for literal in re.finditer(r"\b[01]\b", masked):
        before, after = masked[: literal.start()], masked[literal.end() :]
        if before.count("(") > before.count(")") or set(before[-1:] + after[:1]) - set("+-"):
            raise _SyntaxError("uses 0 or 1 in an interaction or in brackets")


def _most_terms(node: Any) -> int:
    """Bound the size of an expansion, without making it."""
    if not hasattr(node, "operator"):
        return 1
    symbol, sizes = node.operator.symbol, [_most_terms(argument) for argument in node.args]
    if symbol == "^":
        return min(sizes[0] ** int(str(node.args[1])), MAX_TERMS + 1)
    return min(prod(sizes) * (symbol in "*:") + sum(sizes) * (symbol != ":"), MAX_TERMS + 1)
