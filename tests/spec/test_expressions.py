import keyword
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbmlabm.errors import ModelError
from sbmlabm.expressions import tree
from sbmlabm.expressions.parse import parse
from sbmlabm.expressions.tree import apply, node, num, substitute, sym, walk


def value(text, **names):
    result = substitute(parse(text), {name: num(x) for name, x in names.items()})
    assert result.op == "num"
    return result.value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 + 3 * 4", 14),
        ("2 * 3^2", 18),
        ("-3^2", -9),
        ("2^3^2", 512),
        ("2^-1", 0.5),
        ("2**3", 8),
        ("7 // 2", 3),
        ("-7 % 3", 2),
        ("!0 * 5", 5),
        ("!2 > -1", 1),
        ("not 2 > -1", 0),
        ("!0^0", 0),
        ("2 && 3", 1),
        ("0 or 7", 1),
        ("1 && 0 || 1", 1),
        ("1 or 0 and 0", 1),
        ("1 < 2 < 2", 0),
        ("3 > 2 >= 2 != 1", 1),
        ("(1 < 2) + (2 == 2)", 2),
        ("4 if 0 else 5 if 1 else 6", 5),
        ("piecewise(1, 0, 2, 1, 3)", 2),
        ("piecewise(1, 0, 3)", 3),
        ("007 + .5 + 1. + 1_000 + 1E-1", 1008.6),
        ("1 + # one\n 2", 3),
        ("1\N{NO-BREAK SPACE}+ 2", 3),
        ("ln(exp(2)) + log10(1000) + log(2, 8) + log2(4)", 10),
        ("root(3, -8) + root(2, 9) + root(4, 16)", 3),
        ("factorial(5)", 120),
        ("10 * quotient(-7, 2) + rem(-7, 2)", -31),
        ("min(3, 1, 2) + max(3, 5, 4)", 6),
        ("xor(1, 2, 3) + xor(2, 3) + implies(0, 0) + implies(1, 0)", 2),
        ("and(1, 2) + or(0, 0) + geq(3, 3, 1)", 2),
        ("sec(1) + coth(1)", 1 / math.cos(1) + 1 / math.tanh(1)),
        ("arccoth(coth(0.7)) + asec(sec(0.2)) + arccsch(csch(2))", 2.9),
        ("ceiling(1.2) + floor(-1.2) + abs(-4)", 4),
    ],
)
def test_values(text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.parametrize("word", [*keyword.kwlist, "pi", "time", "count", "gamma", "log", "_0"])
def test_any_word_is_an_id(word):
    for name in (word, f"{word}.amount", f"cell.{word}", f"cell.{word}.concentration"):
        assert parse(name) is sym(name)
        assert parse(f"2 * {name} / x") is 2 * sym(name) / sym("x")


def test_keywords_as_ids_beside_keywords_as_operators():
    assert value("if if in or or else lambda", **{"if": 3, "in": 0, "or": 1, "lambda": 5}) == 3


def test_names_keep_their_spelling():
    names = {"\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}", "\N{LATIN SMALL LIGATURE FI}", "fi"}
    assert parse(" + ".join(names)).symbols == names


def test_special_forms():
    assert parse("count(Cell)") is node("count", (), "Cell")
    assert parse("firings(division)") is node("firings", (), "division")
    assert parse("before(c.X)") is node("before", (sym("c.X"),))
    assert parse("a == b") is apply("eq", sym("a"), sym("b"))


@pytest.mark.parametrize("law", ["gamma(4, 0.5)", "gamma(scale=0.5, shape=4)", "gamma(cv2=0.25, mean=2)"])
def test_spellings_of_a_distribution(law):
    assert parse(f"hazard({law}, c.age)", draws=False) is node("hazard", (sym("c.age"), num(4), num(0.5)), "gamma")


def test_each_draw_is_its_own_variate():
    def variates(text):
        return sum(x.op == "draw" for x in walk(parse(text)))

    assert variates("normal(0, 1) - normal(0, 1)") == 2
    assert variates("0.2 < uniform(0, 1) < 0.7") == 1
    assert parse("poisson(rate=3)") is not parse("poisson(rate=3)")


def test_a_long_sum_is_not_nesting():
    assert value(" + ".join(["x"] * 1000), x=2) == 2000


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "missing"),
        ("log(x)", "`ln(x)` or `log10(x)`"),
        ("log(x, 2)", "base first"),
        ("sqr(x=1)", "'sqrt'"),
        ("sqrt(1, 2)", "sqrt(x)"),
        ("max(x)", "at least two"),
        ("max(x, y=1)", "no names"),
        ("2x", "missing between '2' and 'x'"),
        ("2(x + 1)", "`*`"),
        ("x +", "after '+'"),
        ("x * / y", "'/' cannot stand after '*'"),
        ("(x + 1", "never closed"),
        ("x + 1)", "closes nothing"),
        ("x = 1", "`==`"),
        ("c.x => 1", ">="),
        ("0,5", "point"),
        ("[X]", "X.concentration"),
        ("a & b", "&&"),
        ("~a", "`!`"),
        ("a \N{MINUS SIGN} b", "minus sign"),
        ("a || b && c", "parentheses"),
        ("a if b", "else"),
        ("a in b", "'in'"),
        ("'x'", "quotes"),
        ("1e999", "too large"),
        ("exp(**x)", "power"),
        ("geometric(0.5)", "mean="),
        ("normal(0)", "`sd` is missing"),
        ("normal(0, sigma=1)", "normal(mean, sd)"),
        ("normal(0, mean=1)", "twice"),
        ("normal(0, -1)", "out of range"),
        ("gamma(1, cv2=2)", "Name both"),
        ("gamma(mean=1, scale=2)", "`scale` does not belong"),
        ("categorical(0.5, 0.6)", "add up to 1"),
        ("hazard(normal(1, 1, 0, 2), x)", "no bounds"),
        ("hazard(poisson(1), x)", "weibull"),
        ("hazard(x, gamma(1, 1))", "a distribution and then"),
        ("count(1)", "count(Cell)"),
        ("1 + copy(a)", "whole right side"),
        ("__import__('os')", "no function"),
        ("(" * 101 + "x" + ")" * 101, "limit of 100"),
        ("-" * 1500 + "x", "limit of 100"),
        ("x^" * 900 + "x", "limit of 100"),
        ("x+" * 100_000 + "x", "limit of 2,000"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes(text, words):
    with pytest.raises(ModelError) as error:
        parse(text)
    assert words in str(error.value)
    assert len(str(error.value)) < 400


def test_a_draw_can_be_forbidden():
    with pytest.raises(ModelError, match=r"uniform.*draws"):
        parse("hazard(exponential(uniform(1, 2)), x)", draws=False)


def _joined(parts):
    return st.one_of(
        st.builds("{} {} {}".format, parts, st.sampled_from(["+", "-", "*", "<", ">=", "==", "!="]), parts),
        st.builds("({} {} {})".format, parts, st.sampled_from(["%", "//"]), st.sampled_from(["2", "-4"])),
        st.builds("({} if {} else {})".format, parts, parts, parts),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), parts, parts),
        *(st.builds(form.format, parts) for form in ("({})", "-{}", "(not {})", "(-abs({}) ** 2)")),
    )


@given(st.recursive(st.sampled_from(["x", "y", "0", "1", "3"]), _joined, max_leaves=10), st.integers(-3, 3))
def test_agrees_with_python(text, x):
    expected = eval(text, {"x": x, "y": 2})
    if abs(expected) < 1e6 and text.count("**") < 3:  # where floats are exact
        assert value(text, x=x, y=2) == value(text.replace("**", "^"), x=x, y=2) == expected


WORDS = (
    "a c.x 1 0 .5 ( ) ( ) [ ] , , + - * / ^ ** % ! < == = += ; && || and or not if else lambda 's' "
    "min( log( root( gamma( hazard( count( before( categorical( piecewise( rem( mean= cv2= \n # ."
)


@given(st.text(max_size=30) | st.lists(st.sampled_from(WORDS.split(" ")), max_size=10).map(" ".join))
def test_any_text_is_parsed_or_refused(text):
    try:
        tree = parse(text)
    except ModelError as error:
        assert str(error).startswith("Cannot read")
    else:
        assert all(name in text for name in tree.symbols)


def test_equal_trees_stay_one_object_while_dead_ones_are_swept():
    kept = [tree.sym("a") * i + 1 for i in range(50)]
    for i in range(tree._sweep_at // 2):
        assert (tree.sym("a") * (i + 0.5) + 1).args[0].args[1].value == i + 0.5
    assert len(tree._nodes) <= tree._sweep_at
    assert all(x is tree.sym("a") * i + 1 for i, x in enumerate(kept))
